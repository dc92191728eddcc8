// The handler's small decoder against Zydis, on all the code that is loaded.
#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <array>

#include "hpcrun-like/arch/instruction.hpp"
#include "tests/hpcrun-like/loaded_modules.hpp"

namespace sonde::unwind {
namespace {

using arch::Instruction;
using arch::Move;
using Flow = Instruction::Flow;
using Operands = std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT>;

// Only these tell where a caller's frame is.
constexpr std::array<std::pair<ZydisRegister, unsigned>, 7> preserved{{{ZYDIS_REGISTER_RBX, 3},
                                                                       {ZYDIS_REGISTER_RBP, 6},
                                                                       {ZYDIS_REGISTER_RSP, 7},
                                                                       {ZYDIS_REGISTER_R12, 12},
                                                                       {ZYDIS_REGISTER_R13, 13},
                                                                       {ZYDIS_REGISTER_R14, 14},
                                                                       {ZYDIS_REGISTER_R15, 15}}};

std::uint32_t written(const ZydisDecodedInstruction& instruction, const Operands& operands) {
  std::uint32_t mask = 0;
  for (const ZydisDecodedOperand& operand : std::span(operands.data(), instruction.operand_count)) {
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER ||
        (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0)
      continue;
    const ZydisRegister whole =
        ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value);
    for (const auto& [name, number] : preserved) mask |= name == whole ? 1U << number : 0;
  }
  return mask;
}

std::uint32_t written(const Instruction& instruction) {
  std::uint32_t mask = instruction.clobbered;
  for (const Move& move : std::span(instruction.moves, instruction.move_count)) {
    if (move.kind != Move::Kind::store) mask |= 1U << move.data;
  }
  std::uint32_t all = 0;
  for (const auto& [name, number] : preserved) all |= 1U << number;
  return mask & all;
}

Flow flow_of(const ZydisDecodedInstruction& instruction) {
  switch (instruction.meta.category) {
    case ZYDIS_CATEGORY_CALL: return Flow::call;
    case ZYDIS_CATEGORY_RET: return Flow::function_return;
    case ZYDIS_CATEGORY_COND_BR: return Flow::branch;
    case ZYDIS_CATEGORY_UNCOND_BR: return Flow::jump;
    default: return Flow::next;
  }
}

TEST(Decoder, AgreesWithZydis) {
  // glibc's string functions and vector mathematics use every extension.
  ASSERT_NE(dlopen("libmvec.so.1", RTLD_NOW), nullptr);
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  int compared = 0;
  int refused = 0;
  int differences = 0;
  for (const Module& module : LoadedModules().modules) {
    for (Address at = module.code.begin;
         at + Instruction::max_length < module.code.end && differences < 20;) {
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(at);
      ZydisDecodedInstruction expected;
      Operands operands;
      if (ZYAN_FAILED(
              ZydisDecoderDecodeFull(&decoder, bytes, Instruction::max_length, &expected, operands.data())))
        break;
      const Instruction found = arch::decode(bytes, at);
      at += expected.length;
      refused += found.flow == Flow::stop ? 1 : 0;
      if (found.flow == Flow::stop || expected.meta.isa_ext == ZYDIS_ISA_EXT_RTM) continue;
      ++compared;
      const bool writes_the_same = found.flow == Flow::call || written(found) == written(expected, operands);
      if (found.length == expected.length && found.flow == flow_of(expected) && writes_the_same) continue;
      ++differences;
      ADD_FAILURE() << ZydisMnemonicGetString(expected.mnemonic)
                    << testing::PrintToString(std::vector(bytes, bytes + expected.length));
    }
  }
  EXPECT_GT(compared, 300'000);
  EXPECT_LT(refused, compared / 200);  // ud2, int3 and hlt
}

}  // namespace
}  // namespace sonde::unwind
