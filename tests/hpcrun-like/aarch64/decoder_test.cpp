// The handler's small decoder against the assembler, and against the CFI of all the code that is loaded.
#include <gmock/gmock.h>

#include <cstring>
#include <memory>

#include "hpcrun-like/unwind/code.hpp"
#include "tests/hpcrun-like/loaded_modules.hpp"

namespace sonde::unwind {
namespace {

using Flow = Instruction::Flow;
constexpr unsigned sp = Registers::stack_pointer;

// The assembler's bytes for it, which are not run. The label 1 is at their start.
#define DECODED(text)                                                                               \
  [] {                                                                                              \
    const std::uint8_t* bytes = nullptr;                                                            \
    asm(".arch armv8.6-a+sve+memtag\nadr %0, 1f\nb 2f\n1: " text "\n.fill 4, 4\n2:" : "=r"(bytes)); \
    Instruction instruction = arch::decode(bytes, reinterpret_cast<Address>(bytes));                \
    instruction.target -= instruction.target != 0 ? reinterpret_cast<Address>(bytes) : 0;           \
    return instruction;                                                                             \
  }()

std::vector<unsigned> written_by(const Instruction& instruction) {
  arch::RegisterSet set = instruction.clobbered;
  for (const Move& move : std::span(instruction.moves, instruction.move_count))
    set |= move.kind != Move::Kind::store ? arch::RegisterSet{1} << move.data : 0;
  std::vector<unsigned> numbers;
  for (unsigned number = 0; number <= sp; ++number) {
    if ((set >> number & 1) != 0) numbers.push_back(number);
  }
  return numbers;
}

TEST(Decoder, KnowsWhichRegistersAreWritten) {
  const auto check = [](const char* text, const Instruction& instruction,
                        const std::vector<unsigned>& numbers) {
    EXPECT_EQ(written_by(instruction), numbers) << text;
    EXPECT_EQ(instruction.flow, Flow::next) << text;
  };
#define WRITES(text, ...) check(text, DECODED(text), {__VA_ARGS__});
  // clang-format off
  WRITES("and sp, x9, #-64", sp)            WRITES("tst x9, #64")                  WRITES("cmp sp, #16")
  WRITES("sub sp, sp, x2, lsl #3", sp)      WRITES("cmp sp, x2")                   WRITES("ccmp x1, x2, #3, eq")
  WRITES("movk x19, #1, lsl #16", 19)       WRITES("madd x20, x1, x2, x3", 20)     WRITES("csel w21, w1, w2, lt", 21)
  WRITES("ldp w19, w20, [x1], #8", 1, 19, 20) WRITES("ldp q19, q20, [x1, #32]!", 1) WRITES("ldpsw x3, x4, [x1]", 3, 4)
  WRITES("ldr x19, [x1, x2]", 19)           WRITES("str x19, [x1, x2]")            WRITES("ldrsb w19, [x1], #1", 1, 19)
  WRITES("ldr q19, [x1]")                   WRITES("str q19, [x1], #16", 1)        WRITES("ldr x19, 1b", 19)
  WRITES("prfm pldl1keep, [x1, #8]")        WRITES("prfm pldl1keep, [x1, x2]")     WRITES("prfm pldl1keep, 1b")
  WRITES("ldaxp x19, x20, [x1]", 19, 20)    WRITES("stlxr w19, x20, [x1]", 19)     WRITES("stlr x19, [x1]")
  WRITES("casal x19, x20, [x1]", 19)        WRITES("casp x20, x21, x2, x3, [x1]", 20, 21)
  WRITES("ldadd x19, x20, [x1]", 20)        WRITES("ldapur x19, [x1]", 19)         WRITES("ldraa x19, [x1, #8]!", 1, 19)
  WRITES("ld1 {v19.2d}, [x20], #16", 20)    WRITES("ld1 {v19.2d}, [x20]")          WRITES("stg x1, [x20], #16", 20)
  WRITES("fmov x19, d1", 19)                WRITES("fmov d19, x1")                 WRITES("fcvtzs x19, d1", 19)
  WRITES("scvtf d19, x1")                   WRITES("umov w19, v1.h[2]", 19)        WRITES("fmla v19.2d, v1.2d, v2.2d")
  WRITES("fadd d19, d1, d2")                WRITES("fcmp d1, d2")                  WRITES("dup v19.2d, x1")
  WRITES("addvl sp, sp, #-2", sp)           WRITES("rdvl x19, #1", 19)             WRITES("incd x19", 19)
  WRITES("incd z19.d")                      WRITES("cntp x19, p0, p1.d", 19)       WRITES("incp x19, p0.d", 19)
  WRITES("lastb x19, p0, z1.d", 19)         WRITES("whilelo p3.d, x19, x20")       WRITES("ld1d z19.d, p0/z, [x20]")
  WRITES("mrs x19, fpcr", 19)               WRITES("msr fpcr, x19")                WRITES("dc zva, x19")
  WRITES("bti c")                           WRITES("paciasp")                      WRITES("svc #0", 0)
  // clang-format on
}

TEST(Decoder, KnowsWhereInstructionsLead) {
  const auto check = [](const char* text, const Instruction& instruction, Flow flow, std::int64_t distance) {
    EXPECT_EQ(instruction.flow, flow) << text;
    EXPECT_EQ(static_cast<std::int64_t>(instruction.target), distance) << text;
  };
#define LEADS(text, flow, distance) check(text, DECODED(text), Flow::flow, distance);
  // clang-format off
  LEADS("b .-8", jump, -8)              LEADS("bl .+4096", call, 4096)        LEADS("b.ne .-64", branch, -64)
  LEADS("cbz x1, .+12", branch, 12)     LEADS("tbnz x1, #40, .-4", branch, -4)
  LEADS("br x1", jump, 0)               LEADS("blr x1", call, 0)              LEADS("blraa x1, x2", call, 0)
  LEADS("ret", function_return, 0)      LEADS("retaa", function_return, 0)
  LEADS("brk #1000", stop, 0)           LEADS("udf #0", stop, 0)
  LEADS("adrp x16, 1b + 64\nadd x16, x16, :lo12:1b + 64\nbr x16", jump, 64)
  // clang-format on
}

// Each word of its stack holds its own address.
class EndlessStack final : public Host {
  bool find_module(Address /*pc*/, Module& /*module*/) override { return false; }
  bool copy(Address from, void* to, std::size_t size) override {
    for (std::size_t done = 0; done < size; done += sizeof from, from += sizeof from)
      std::memcpy(static_cast<char*>(to) + done, &from, sizeof from);
    return true;
  }
  bool begin_guess() override { return false; }
  void end_guess() override {}
  unsigned vector_bits() override { return 128; }
};

TEST(Decoder, TheWayToAReturnAgreesWithTheCompilersRules) {
  constexpr Address stride = 4 * 37;
  LoadedModules host;
  EndlessStack stack;
  Memory memory;
  memory.reset(stack, {});
  ModuleCache modules;
  const auto code = std::make_unique<Code>();
  code->attach(host, modules);
  Registers start;
  for (unsigned number = 0; number < Registers::count; ++number) start.set(number, (number + 1) << 24);
  CfiScratch scratch;
  FrameDescription description;
  int compared = 0, differences = 0;
  for (const Module& module : host.modules) {
    for (Address pc = module.code.begin; pc + Instruction::max_length < module.code.end; pc += stride) {
      if (arch::decode(reinterpret_cast<const std::uint8_t*>(pc), pc).is_padding) continue;
      Epilogue epilogue;
      Registers expected = start, found = start;
      if (!describe_frame(module, pc, scratch, description) || description.row.cfa.number != sp ||
          step_frame(description, memory, scratch, expected) != Step::done ||
          !code->find_epilogue(module.code, pc, false, epilogue))
        continue;
      ++compared;
      // Until the last instruction of an epilogue, CFI says that what has been loaded already is still saved.
      const auto is_right = [&](unsigned number) {
        const Address present = start.get(number == Registers::program_counter ? Registers::link : number);
        return found.has(number) &&
               (found.get(number) == expected.get(number) || (number != sp && found.get(number) == present));
      };
      const bool agrees =
          epilogue.step(memory, 0, found) == Step::done && std::ranges::all_of(arch::preserved, is_right);
      differences += agrees ? 0 : 1;
    }
  }
  EXPECT_GT(compared, 10'000);
  EXPECT_LT(differences, compared / 100);  // CFI that lags, and calls that never return
}

}  // namespace
}  // namespace sonde::unwind
