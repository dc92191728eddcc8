// x86-64, decoded by Zydis.
//
// Compilers turn a switch into one of two shapes, usually after `cmp index, LAST; ja default`:
//
//     jmp [TABLE + index * 8]          lea base, [rip + TABLE]      ; often hoisted out of the loop
//                                      movsxd entry, [base + index * 4]
//                                      add entry, base
//                                      jmp entry
//
// The table is found by matching these backwards from the jump, and believed only if its entries are
// instructions of the same function.
#include <Zydis/Zydis.h>

#include <array>
#include <optional>

#include "common/cursor.hpp"
#include "structure/arch/decoder.hpp"
#include "structure/arch/x86_64_semantics.hpp"

namespace sonde::structure {
namespace {

// How many instructions before a jump may belong to its pattern.
constexpr std::size_t pattern_length = 16;

ZydisRegister whole(ZydisRegister part) {
  return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}

struct FullInstruction {
  ZydisDecodedInstruction instruction{};
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};

  bool is(ZydisMnemonic mnemonic) const { return instruction.mnemonic == mnemonic; }

  ZydisRegister register_at(std::size_t index) const {
    return operands[index].type == ZYDIS_OPERAND_TYPE_REGISTER ? whole(operands[index].reg.value)
                                                               : ZYDIS_REGISTER_NONE;
  }

  bool writes(ZydisRegister target) const {
    return register_at(0) == target && (operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
  }
};

FullInstruction decode_in_detail(const ZydisDecoder& zydis, const ElfFile& file,
                                 const Instruction& instruction) {
  FullInstruction result;
  const Bytes code = file.at(instruction.begin);
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&zydis, code.data(), code.size(), &result.instruction,
                                           result.operands.data())))
    return {};
  return result;
}

// A register, or a slot at a distance from one.
struct Location {
  ZydisRegister base = ZYDIS_REGISTER_NONE;
  std::optional<std::int64_t> distance;

  static Location of(const ZydisDecodedOperand& operand) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) return {operand.mem.base, operand.mem.disp.value};
    return {operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? whole(operand.reg.value) : ZYDIS_REGISTER_NONE};
  }
  bool operator==(const Location&) const = default;
};

class JumpResolver {
 public:
  JumpResolver(const ZydisDecoder& zydis, const ElfFile& file, std::span<const Instruction> function,
               std::size_t jump)
      : zydis_(zydis),
        file_(file),
        function_(function),
        jump_(jump),
        first_(jump - std::min(jump, pattern_length)) {}

  JumpTargets resolve() const {
    const FullInstruction jump = detail(jump_);
    const ZydisRegister target = jump.register_at(0);
    std::vector<std::uint64_t> addresses;
    if (target == ZYDIS_REGISTER_NONE) {
      addresses = absolute_table(jump.operands[0]);
    } else if (const auto writer = last_write(target, jump_)) {
      const FullInstruction source = detail(*writer);
      const ZydisDecodedOperand& operand = source.operands[1];
      if (source.is(ZYDIS_MNEMONIC_MOV)) addresses = absolute_table(operand);
      if (source.is(ZYDIS_MNEMONIC_ADD)) addresses = relative_table(target, source.register_at(1));
      if (source.is(ZYDIS_MNEMONIC_LEA)) addresses = relative_table(operand.mem.base, operand.mem.index);
    }
    return {!addresses.empty() || follows_epilogue(), std::move(addresses)};
  }

 private:
  FullInstruction detail(std::size_t index) const {
    return decode_in_detail(zydis_, file_, function_[index]);
  }

  std::optional<std::size_t> last_write(ZydisRegister target, std::size_t before) const {
    for (std::size_t index = before; index-- > first_;)
      if (detail(index).writes(target)) return index;
    return std::nullopt;
  }

  bool follows_epilogue() const {
    for (std::size_t index = jump_; index > first_ && function_[index - 1].flow == Flow::next; --index) {
      const FullInstruction earlier = detail(index - 1);
      if (earlier.is(ZYDIS_MNEMONIC_POP) || earlier.is(ZYDIS_MNEMONIC_LEAVE)) return true;
      if (earlier.is(ZYDIS_MNEMONIC_ADD) && earlier.writes(ZYDIS_REGISTER_RSP)) return true;
    }
    return false;
  }

  // The number of entries, if the jump is guarded by a comparison.
  std::optional<std::uint64_t> guarded_size() const {
    std::size_t guard = jump_;
    while (guard > first_ && function_[guard - 1].flow <= Flow::padding) --guard;
    if (guard == first_) return std::nullopt;
    const FullInstruction branch = detail(--guard);
    if (!branch.is(ZYDIS_MNEMONIC_JNBE) && !branch.is(ZYDIS_MNEMONIC_JNB)) return std::nullopt;
    for (std::size_t index = guard; index-- > first_;) {
      const FullInstruction test = detail(index);
      if (test.instruction.cpu_flags == nullptr || test.instruction.cpu_flags->modified == 0) continue;
      if (!test.is(ZYDIS_MNEMONIC_CMP) && !test.is(ZYDIS_MNEMONIC_SUB)) break;
      if (test.operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE || test.operands[1].imm.value.s < 0) break;
      return test.operands[1].imm.value.u + (branch.is(ZYDIS_MNEMONIC_JNBE) ? 1 : 0);
    }
    return std::nullopt;
  }

  template <class Entry>
  std::vector<std::uint64_t> read_table(std::uint64_t table, std::uint64_t base) const {
    constexpr std::uint64_t most_entries = 1 << 16;
    const auto guarded = guarded_size();
    std::uint64_t count = std::min(guarded.value_or(most_entries), most_entries);
    // A table ends where other data of the function begins.
    for (const Instruction& instruction : function_)
      if (instruction.data > table) count = std::min(count, (instruction.data - table) / sizeof(Entry));

    std::vector<std::uint64_t> addresses;
    for (Cursor entries(file_.at(table), "a jump table"); count > 0 && entries.remaining() >= sizeof(Entry);
         --count) {
      const std::uint64_t address = base + entries.read<Entry>();
      const Instruction* target = find_range(function_, address);
      if (target != nullptr && target->begin == address) {
        addresses.push_back(address);
      } else if (target != nullptr || (!guarded && find_range(function_, address - 1) == nullptr)) {
        // Unreachable cases point just past the function, and cold ones may lie in a part that is not known.
        break;
      }
    }
    return addresses;
  }

  std::vector<std::uint64_t> absolute_table(const ZydisDecodedOperand& operand) const {
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.base != ZYDIS_REGISTER_NONE ||
        operand.mem.scale != sizeof(std::uint64_t))
      return {};
    return read_table<std::uint64_t>(operand.mem.disp.value, 0);
  }

  // One of the two registers holds the table's address. The nearest earlier `lea` is the likeliest to have
  // set it, but the layout of blocks can put the right one anywhere.
  std::vector<std::uint64_t> relative_table(ZydisRegister one, ZydisRegister other) const {
    constexpr int most_attempts = 8;
    int attempts = 0;
    for (std::size_t step = 1; step < function_.size() && attempts < most_attempts; ++step) {
      const std::size_t index = (jump_ + function_.size() - step) % function_.size();
      const std::uint64_t table = function_[index].data;
      if (table == 0 || function_[index].flow != Flow::next) continue;
      const ZydisRegister base = detail(index).register_at(0);
      if (base != other && (base != one || step > pattern_length)) continue;
      if (auto addresses = read_table<std::int32_t>(table, table); !addresses.empty()) return addresses;
      ++attempts;
    }
    return {};
  }

  const ZydisDecoder& zydis_;
  const ElfFile& file_;
  std::span<const Instruction> function_;
  std::size_t jump_;
  std::size_t first_;
};

class X86Decoder final : public Decoder {
 public:
  X86Decoder() {
    ZydisDecoderInit(&full_, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    minimal_ = full_;
    ZydisDecoderEnableMode(&minimal_, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    ZydisFormatterInit(&formatter_, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter_, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                               ZYDIS_FORMATTER_PROP_IMM_PADDING})
      ZydisFormatterSetProperty(&formatter_, padding, ZYDIS_PADDING_DISABLED);
  }

  schema::code::InstructionSet instruction_set() const override {
    return schema::code::InstructionSet::x86_64;
  }

  Semantics semantics(const ElfFile& file, const Instruction& instruction) const override {
    const FullInstruction full = decode_in_detail(full_, file, instruction);
    return x86_64_semantics(full.instruction, full.operands.data(), instruction.end);
  }

  std::string text(const ElfFile& file, const Instruction& instruction) const override {
    const FullInstruction full = decode_in_detail(full_, file, instruction);
    std::array<char, 256> buffer{};
    const bool is_valid =
        !full.is(ZYDIS_MNEMONIC_INVALID) &&
        ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter_, &full.instruction, full.operands.data(),
                                                     full.instruction.operand_count_visible, buffer.data(),
                                                     buffer.size(), instruction.begin, nullptr));
    return is_valid ? buffer.data() : "(bad)";
  }

  std::vector<Range> stubs(const ElfFile& /*file*/, const Section& table, Range place) const override {
    const std::uint64_t size = table.entry_size == 8 ? 8 : 16;
    std::vector<Range> found;
    for (std::uint64_t address = place.begin; address + size <= place.end; address += size)
      found.push_back({address, address + size});
    return found;
  }

  Instruction decode(const ElfFile& /*file*/, Bytes code, std::uint64_t address) const override {
    ZydisDecodedInstruction decoded;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&minimal_, nullptr, code.data(), code.size(), &decoded)))
      return {{address, address + 1}, Flow::stop};
    Instruction result{{address, address + decoded.length}};
    const auto& raw = decoded.raw;
    if (raw.imm[0].is_relative != 0) result.target = result.end + raw.imm[0].value.s;
    const bool has_memory = (decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 && raw.modrm.mod == 0;
    const std::uint64_t nearby = has_memory && raw.modrm.rm == 5 ? result.end + raw.disp.value : 0;

    switch (decoded.mnemonic) {
      case ZYDIS_MNEMONIC_LEA: result.data = nearby; break;
      case ZYDIS_MNEMONIC_NOP: result.flow = Flow::padding; break;
      case ZYDIS_MNEMONIC_CALL:
        result.flow = Flow::call;
        result.data = nearby;
        break;
      case ZYDIS_MNEMONIC_JMP:
        result.flow = result.target != 0 ? Flow::jump : nearby != 0 ? Flow::leave : Flow::computed_jump;
        result.data = has_memory && raw.modrm.rm == 4 && raw.sib.base == 5 ? raw.disp.value : nearby;
        break;
      case ZYDIS_MNEMONIC_RET: result.flow = Flow::leave; break;
      case ZYDIS_MNEMONIC_HLT:
      case ZYDIS_MNEMONIC_INT3:
      case ZYDIS_MNEMONIC_UD0:
      case ZYDIS_MNEMONIC_UD1:
      case ZYDIS_MNEMONIC_UD2: result.flow = Flow::stop; break;
      default:
        if (result.target != 0) result.flow = Flow::branch;
    }
    return result;
  }

  JumpTargets resolve(const ElfFile& file, std::span<const Instruction> function,
                      std::size_t jump) const override {
    return JumpResolver(full_, file, function, jump).resolve();
  }

  // A loop keeps the address in a register or on the stack, so copies are followed backwards.
  std::uint64_t first_argument(const ElfFile& file, std::span<const Instruction> function,
                               std::size_t call) const override {
    constexpr std::size_t most_steps = 1 << 14;
    Location holder{ZYDIS_REGISTER_RDI};
    for (std::size_t step = 1; step < std::min(function.size(), most_steps); ++step) {
      const Instruction& earlier = function[(call + function.size() - step) % function.size()];
      const FullInstruction copy = decode_in_detail(full_, file, earlier);
      const bool is_load = copy.is(ZYDIS_MNEMONIC_LEA);
      if ((!is_load && !copy.is(ZYDIS_MNEMONIC_MOV)) || Location::of(copy.operands[0]) != holder) continue;
      if (is_load) return earlier.data;
      if (copy.operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return copy.operands[1].imm.value.u;
      holder = Location::of(copy.operands[1]);
    }
    return 0;
  }

 private:
  ZydisDecoder full_{};
  ZydisDecoder minimal_{};  // skips what only the study of jump tables needs
  ZydisFormatter formatter_{};
};

}  // namespace

const Decoder& x86_64_decoder() {
  static const X86Decoder decoder;
  return decoder;
}

}  // namespace sonde::structure
