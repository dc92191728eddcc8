// Zydis knows an instruction's operands, but files nearly all vector instructions under their instruction
// set. Their names are regular, so those tell the operation: `vfmadd231pd` is a "fmadd" of packed doubles.
#include "structure/arch/x86_64_semantics.hpp"

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string_view>

namespace sonde::structure {
namespace {

using schema::code::Operation;

struct Family {
  Operation operation;
  std::initializer_list<std::string_view> stems;
};

// The first stem that begins a name decides.
const Family families[] = {
    {Operation::pause, {"pause", "tpause", "umwait", "mwaitx"}},
    {Operation::timer, {"rdtsc"}},
    {Operation::move,
     {"mov", "cmov", "pmov", "maskmov", "pmaskmov", "broadcast", "pbroadcast", "gather", "pgather", "scatter",
      "pscatter", "lddqu", "xchg", "fld", "fst", "fxch", "lods", "stos", "push"}},
    {Operation::divide, {"div", "idiv", "sqrt", "fdiv", "fsqrt", "fprem"}},
    {Operation::multiply,
     {"mul", "imul", "pmul", "pmadd", "fmul", "fmadd", "fmsub", "fnmadd", "fnmsub", "rcp", "rsqrt", "dp"}},
    {Operation::add,
     {"add", "sub", "adc", "sbb", "inc", "dec", "neg", "lea", "xadd", "min", "max", "hadd", "hsub", "padd",
      "psub", "pmin", "pmax", "fadd", "fsub"}},
    {Operation::compare, {"cmp", "test", "comi", "ucomi", "pcmp", "ptest", "fcom", "fucom"}},
    {Operation::convert, {"cvt", "round", "rndscale", "cdq", "cqo", "cwd"}},
    {Operation::shuffle,
     {"shuf", "pshuf", "unpck", "punpck", "perm", "insert", "extract", "pinsr", "pextr", "blend", "pblend",
      "palignr", "pack"}},
    {Operation::logic,
     {"and", "or", "xor", "not", "pand", "por", "pxor", "pternlog", "shl", "shr", "sar", "rol", "ror", "psll",
      "psrl", "psra", "crc32"}},
};

Operation operation_of(const ZydisDecodedInstruction& instruction, std::string_view name) {
  switch (instruction.meta.category) {
    case ZYDIS_CATEGORY_CALL: return Operation::call;
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_RET: return Operation::branch;
    default: break;
  }
  for (const Family& family : families) {
    if (std::ranges::any_of(family.stems, [&](std::string_view stem) { return name.starts_with(stem); }))
      return family.operation;
  }
  return Operation::other;
}

unsigned vector_bits_of(ZydisRegister part) {
  const ZydisRegisterClass kind = ZydisRegisterGetClass(part);
  return kind == ZYDIS_REGCLASS_XMM   ? 128
         : kind == ZYDIS_REGCLASS_YMM ? 256
         : kind == ZYDIS_REGCLASS_ZMM ? 512
                                      : 0;
}

Registers bit_of(ZydisRegister part) {
  if (ZydisRegisterGetClass(part) == ZYDIS_REGCLASS_FLAGS) return flags_bit;
  if (vector_bits_of(part) != 0) return Registers{1} << (first_vector_register + ZydisRegisterGetId(part));
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
  const bool is_general = ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 && whole != ZYDIS_REGISTER_RSP;
  return is_general ? Registers{1} << ZydisRegisterGetId(whole) : 0;
}

Registers bits_of(std::initializer_list<ZydisRegister> registers) {
  Registers bits = 0;
  for (const ZydisRegister one : registers) bits |= bit_of(one);
  return bits;
}

class Reader {
 public:
  Reader(const ZydisDecodedInstruction& instruction, const ZydisDecodedOperand* operands, std::uint64_t end)
      : instruction_(instruction),
        operands_(operands, instruction.operand_count),
        end_(end),
        name_(ZydisMnemonicGetString(instruction.mnemonic)) {
    if (name_.starts_with('v')) name_.remove_prefix(1);
  }

  Semantics read() {
    if (is(ZYDIS_MNEMONIC_INVALID) || is(ZYDIS_MNEMONIC_NOP) || is(ZYDIS_MNEMONIC_LEAVE)) return result_;
    result_.operation = operation_of(instruction_, name_);
    for (const ZydisDecodedOperand& operand : operands_) read_operand(operand);
    read_type();
    drop_false_reads();
    find_factors();
    find_step();
    if (result_.operation == Operation::call) follow_calling_convention();
    if (is(ZYDIS_MNEMONIC_MOV) && register_at(0) == ZYDIS_REGISTER_RBP &&
        register_at(1) == ZYDIS_REGISTER_RSP)
      result_.frame_pointer = bit_of(ZYDIS_REGISTER_RBP);
    result_.makes_frame = result_.frame_pointer != 0;
    result_.is_atomic =
        (instruction_.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0 || (is(ZYDIS_MNEMONIC_XCHG) && result_.stores);
    // Compilers make a memory fence of `lock or [rsp], 0`.
    const bool is_fence = result_.is_atomic && result_.memory.is_on_stack && result_.reads == 0;
    return is_fence ? Semantics() : result_;
  }

 private:
  bool is(ZydisMnemonic mnemonic) const { return instruction_.mnemonic == mnemonic; }

  ZydisRegister register_at(std::size_t index) const {
    return index < instruction_.operand_count_visible && operands_[index].type == ZYDIS_OPERAND_TYPE_REGISTER
               ? operands_[index].reg.value
               : ZYDIS_REGISTER_NONE;
  }

  void read_operand(const ZydisDecodedOperand& operand) {
    const bool is_read =
        (operand.actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE)) != 0;
    const bool is_written = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
      result_.reads |= is_read ? bit_of(operand.reg.value) : 0;
      result_.writes |= is_written ? bit_of(operand.reg.value) : 0;
      widest_ = std::max(widest_, vector_bits_of(operand.reg.value));
    }
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) return;
    const auto& memory = operand.mem;
    if (memory.type == ZYDIS_MEMOP_TYPE_AGEN) {
      result_.reads |= bits_of({memory.base, memory.index});
      return;
    }
    // What a push, a call or a return does to the stack says nothing of the program's data.
    const bool is_on_stack = memory.base == ZYDIS_REGISTER_RSP;
    if (is_on_stack && operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN) return;
    result_.loads |= (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
    result_.stores |= is_written;
    result_.memory = {.base = bit_of(memory.base),
                      .index = bit_of(memory.index),
                      .scale = std::max<unsigned>(memory.scale, 1),
                      .offset = static_cast<std::int64_t>(memory.disp.value +
                                                          (memory.base == ZYDIS_REGISTER_RIP ? end_ : 0)),
                      .is_on_stack = is_on_stack,
                      .bytes = operand.size / 8U};
  }

  void read_type() {
    constexpr std::uint16_t extended_bits = 80, usual_integer_bits = 32;
    result_.element_bits = instruction_.operand_width;
    if (instruction_.meta.category == ZYDIS_CATEGORY_X87_ALU) {
      result_.is_float = true;
      result_.element_bits = extended_bits;
    }
    if (widest_ == 0) return;
    result_.vector_bits = instruction_.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ? 128
                          : instruction_.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ? 512
                                                                                     : 256;
    const bool is_scalar = name_.ends_with("ss") || name_.ends_with("sd");
    // Names of integer instructions begin with "p", as `pminsd` does.
    result_.is_float = (!name_.starts_with('p') || name_.starts_with("perm")) &&
                       (is_scalar || name_.ends_with("ps") || name_.ends_with("pd"));
    if (result_.is_float) {
      result_.element_bits = name_.ends_with('d') ? 64 : 32;
    } else {
      const std::uint16_t element = operands_.front().element_size;
      result_.element_bits = element >= 8 && element <= 64 ? element : usual_integer_bits;
    }
    const bool has_one_value = (result_.is_float && is_scalar && !name_.starts_with("broadcast")) ||
                               name_ == "movd" || name_ == "movq" ||
                               (name_.starts_with("cvt") && name_.find('p') == name_.npos);
    if (!has_one_value) result_.lanes = widest_ / result_.element_bits;
  }

  // `xor eax, eax` depends on nothing, and `cvtsi2sd xmm0, eax` on its target only in the unused half.
  void drop_false_reads() {
    const std::size_t last = std::max<std::size_t>(instruction_.operand_count_visible, 2) - 1;
    const bool has_equal_sources =
        register_at(last) != ZYDIS_REGISTER_NONE && register_at(last) == register_at(last - 1);
    if (has_equal_sources && name_.find("xor") != name_.npos) {
      result_.operation = Operation::move;
      result_.reads = 0;
    }
    const bool replaces = name_.starts_with("cvt") || name_.starts_with("sqrt") || name_ == "movsd" ||
                          name_ == "movss" || name_.starts_with("set");
    if (replaces && !has_equal_sources && register_at(0) != register_at(last))
      result_.reads &= ~bit_of(register_at(0));
  }

  void find_factors() {
    const Operation operation = result_.operation;
    if (operation != Operation::multiply && operation != Operation::divide && operation != Operation::logic)
      return;
    result_.factors = result_.reads;
    // The last digit of 132, 213 or 231 is the operand that is only added.
    const std::size_t digits = name_.find_first_of("123");
    if (!name_.starts_with('f') || digits == name_.npos || digits + 2 >= name_.size()) return;
    result_.factors = 0;
    for (std::size_t digit = digits; digit < digits + 2; ++digit) {
      const std::size_t operand = name_[digit] - '1';
      // Zydis lists AVX-512's mask second.
      const bool skips_mask = instruction_.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && operand > 0;
      result_.factors |= bit_of(register_at(operand + (skips_mask ? 1 : 0)));
    }
  }

  void find_step() {
    const Registers target = bit_of(register_at(0));
    if (target == 0 || widest_ != 0) return;
    if (is(ZYDIS_MNEMONIC_INC) || is(ZYDIS_MNEMONIC_DEC)) result_.step = is(ZYDIS_MNEMONIC_INC) ? 1 : -1;
    if (is(ZYDIS_MNEMONIC_ADD) || is(ZYDIS_MNEMONIC_SUB)) {
      const std::int64_t amount =
          operands_[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? operands_[1].imm.value.s : 0;
      result_.step = is(ZYDIS_MNEMONIC_ADD) ? amount : -amount;
    }
    if (is(ZYDIS_MNEMONIC_LEA) && bit_of(operands_[1].mem.base) == target)
      result_.step = operands_[1].mem.index == ZYDIS_REGISTER_NONE ? operands_[1].mem.disp.value : 0;
  }

  // The arguments are not known, so only the likeliest are taken to be read.
  void follow_calling_convention() {
    constexpr Registers all_vectors = ~Registers{0} << first_vector_register;
    result_.reads = result_.factors = bit_of(ZYDIS_REGISTER_XMM0);
    result_.writes = all_vectors | flags_bit |
                     bits_of({ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_RSI,
                              ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_R8, ZYDIS_REGISTER_R9, ZYDIS_REGISTER_R10,
                              ZYDIS_REGISTER_R11});
  }

  const ZydisDecodedInstruction& instruction_;
  std::span<const ZydisDecodedOperand> operands_;
  std::uint64_t end_;
  std::string_view name_;  // without AVX's "v"
  unsigned widest_ = 0;    // of its vector registers
  Semantics result_;
};

}  // namespace

Semantics x86_64_semantics(const ZydisDecodedInstruction& instruction, const ZydisDecodedOperand* operands,
                           std::uint64_t end) {
  return Reader(instruction, operands, end).read();
}

}  // namespace sonde::structure
