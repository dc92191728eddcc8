#include "hpcrun-like/unwind/cfi.hpp"

#include <dwarf.h>

#include "hpcrun-like/unwind/cursor.hpp"
#include "hpcrun-like/unwind/expression.hpp"

namespace sonde::unwind {
namespace {

using Kind = Location::Kind;

// What a common information entry (CIE) says about the functions that share it.
struct Cie {
  std::uint64_t code_alignment = 1;
  std::int64_t data_alignment = 1;
  std::uint64_t return_column = 0;
  std::uint8_t pointer_encoding = DW_EH_PE_absptr;
  bool has_augmentation = false;
  bool is_signal_frame = false;
  Range instructions;
};

// The body of the CIE or FDE at `address`.
Cursor open_entry(Range data, Address address) {
  Cursor cursor(data, address);
  std::uint64_t length = cursor.fixed<std::uint32_t>();
  if (length == 0xffffffff) length = cursor.fixed<std::uint64_t>();
  return Cursor(cursor.take(length));
}

bool read_cie(Range data, Address address, Cie& cie) {
  Cursor cursor = open_entry(data, address);
  if (cursor.fixed<std::uint32_t>() != 0) return false;
  const auto version = cursor.fixed<std::uint8_t>();
  Cursor letters = cursor;
  while (cursor.fixed<char>() != 0) continue;
  if (version >= 4) cursor.take(2);  // address and segment sizes
  cie.code_alignment = cursor.unsigned_leb();
  cie.data_alignment = cursor.signed_leb();
  cie.return_column = version == 1 ? cursor.fixed<std::uint8_t>() : cursor.unsigned_leb();
  const char first = letters.fixed<char>();
  cie.has_augmentation = first == 'z';
  if (cie.has_augmentation) {
    Cursor arguments(cursor.take(cursor.unsigned_leb()));
    for (char letter = 0; (letter = letters.fixed<char>()) != 0;) {
      if (letter == 'R') cie.pointer_encoding = arguments.fixed<std::uint8_t>();
      if (letter == 'L') arguments.take(1);
      if (letter == 'P') arguments.number(arguments.fixed<std::uint8_t>());
      if (letter == 'S') cie.is_signal_frame = true;
    }
  }
  cie.instructions = cursor.rest();
  const bool is_usable = arch::has_link_register ? cie.return_column < Registers::count
                                                 : cie.return_column == Registers::program_counter;
  return !cursor.failed() && is_usable && (first == 0 || first == 'z');
}

// The address of the last FDE that starts at or before `pc`, or 0.
Address find_fde(const Module& module, Address pc) {
  const FrameTable table = frame_table(module);
  const auto field = [&](std::uint64_t index) {
    return module.frame_index + Cursor(module.frame_data, table.entries + 4 * index).fixed<std::int32_t>();
  };
  std::uint64_t low = 0;
  for (std::uint64_t high = table.count; low < high;) {
    const std::uint64_t middle = (low + high) / 2;
    if (field(2 * middle) <= pc) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low == 0 ? 0 : field(2 * low - 1);
}

struct Fde {
  Address function = 0;
  Range instructions;
};

// The frame description entry (FDE) that covers `pc`.
bool read_fde(const Module& module, Address pc, Cie& cie, Fde& fde) {
  const Address entry = find_fde(module, pc);
  if (entry == 0) return false;
  Cursor cursor = open_entry(module.frame_data, entry);
  const Address here = cursor.position();
  if (!read_cie(module.frame_data, here - cursor.fixed<std::uint32_t>(), cie)) return false;
  fde.function = cursor.pointer(cie.pointer_encoding);
  const std::uint64_t length = cursor.number(cie.pointer_encoding);
  if (cie.has_augmentation) cursor.take(cursor.unsigned_leb());
  fde.instructions = cursor.rest();
  return !cursor.failed() && pc - fde.function < length;
}

class Interpreter {
 public:
  Interpreter(const Cie& cie, CfiScratch& scratch, Row& row, Address function)
      : cie_(cie), scratch_(scratch), row_(row), location_(function) {}

  bool run(Range instructions, Address pc) {
    Cursor cursor(instructions);
    while (!cursor.at_end() && location_ <= pc) {
      if (!execute(cursor)) return false;
    }
    return !cursor.failed();
  }

  bool has_met_signing() const { return has_met_signing_; }

 private:
  std::int64_t scaled(std::uint64_t factor) const {
    return static_cast<std::int64_t>(factor * cie_.data_alignment);
  }

  // Vector registers have rules too, and no unwinding depends on them.
  void set(std::uint64_t number, Location location) {
    if (number < Registers::count) row_.registers[number] = location;
  }

  void restore(std::uint64_t number) {
    if (number < Registers::count) row_.registers[number] = scratch_.initial.registers[number];
  }

  static std::int64_t skip_expression(Cursor& cursor) {
    const Address start = cursor.position();
    cursor.take(cursor.unsigned_leb());
    return static_cast<std::int64_t>(start);
  }

  bool execute(Cursor& cursor) {
    const auto opcode = cursor.fixed<std::uint8_t>();
    const unsigned operand = opcode & 0x3f;
    switch (opcode & 0xc0) {
      case DW_CFA_advance_loc: location_ += operand * cie_.code_alignment; return true;
      case DW_CFA_offset:
        set(operand, {Kind::saved_at_offset, 0, scaled(cursor.unsigned_leb())});
        return true;
      case DW_CFA_restore: restore(operand); return true;
      default: break;
    }
    switch (opcode) {
      case DW_CFA_nop: break;
      // On AArch64 this is DW_CFA_AARCH64_negate_ra_state. Every return address is stripped, signed or not.
      case DW_CFA_GNU_window_save: has_met_signing_ = true; return arch::has_link_register;
      case DW_CFA_GNU_args_size: cursor.unsigned_leb(); break;
      case DW_CFA_set_loc: location_ = cursor.pointer(cie_.pointer_encoding); break;
      case DW_CFA_advance_loc1: location_ += cursor.fixed<std::uint8_t>() * cie_.code_alignment; break;
      case DW_CFA_advance_loc2: location_ += cursor.fixed<std::uint16_t>() * cie_.code_alignment; break;
      case DW_CFA_advance_loc4: location_ += cursor.fixed<std::uint32_t>() * cie_.code_alignment; break;
      case DW_CFA_remember_state:
        if (remembered_ == CfiScratch::max_remembered) return false;
        scratch_.remembered[remembered_++] = row_;
        break;
      case DW_CFA_restore_state:
        if (remembered_ == 0) return false;
        row_ = scratch_.remembered[--remembered_];
        break;
      case DW_CFA_def_cfa_offset: row_.cfa.value = static_cast<std::int64_t>(cursor.unsigned_leb()); break;
      case DW_CFA_def_cfa_offset_sf: row_.cfa.value = scaled(cursor.signed_leb()); break;
      case DW_CFA_def_cfa_expression: row_.cfa = {Kind::is_expression, 0, skip_expression(cursor)}; break;
      default: return execute_on_register(opcode, static_cast<std::uint32_t>(cursor.unsigned_leb()), cursor);
    }
    return true;
  }

  bool execute_on_register(std::uint8_t opcode, std::uint32_t number, Cursor& cursor) {
    switch (opcode) {
      case DW_CFA_def_cfa:
        row_.cfa = {Kind::is_offset, number, static_cast<std::int64_t>(cursor.unsigned_leb())};
        break;
      case DW_CFA_def_cfa_sf: row_.cfa = {Kind::is_offset, number, scaled(cursor.signed_leb())}; break;
      case DW_CFA_def_cfa_register: row_.cfa = {Kind::is_offset, number, row_.cfa.value}; break;
      case DW_CFA_restore_extended: restore(number); break;
      case DW_CFA_undefined: set(number, {Kind::undefined}); break;
      case DW_CFA_same_value: set(number, {Kind::unchanged}); break;
      case DW_CFA_register:
        set(number, {Kind::in_register, static_cast<std::uint32_t>(cursor.unsigned_leb())});
        break;
      case DW_CFA_offset_extended:
        set(number, {Kind::saved_at_offset, 0, scaled(cursor.unsigned_leb())});
        break;
      case DW_CFA_offset_extended_sf:
        set(number, {Kind::saved_at_offset, 0, scaled(cursor.signed_leb())});
        break;
      case DW_CFA_GNU_negative_offset_extended:
        set(number, {Kind::saved_at_offset, 0, scaled(-cursor.unsigned_leb())});
        break;
      case DW_CFA_val_offset: set(number, {Kind::is_offset, 0, scaled(cursor.unsigned_leb())}); break;
      case DW_CFA_val_offset_sf: set(number, {Kind::is_offset, 0, scaled(cursor.signed_leb())}); break;
      case DW_CFA_expression: set(number, {Kind::saved_at_expression, 0, skip_expression(cursor)}); break;
      case DW_CFA_val_expression: set(number, {Kind::is_expression, 0, skip_expression(cursor)}); break;
      default: return false;
    }
    return true;
  }

  const Cie& cie_;
  CfiScratch& scratch_;
  Row& row_;
  Address location_;
  unsigned remembered_ = 0;
  bool has_met_signing_ = false;
};

Step run_expression(const FrameDescription& description, const Location& location, const Registers& registers,
                    Memory& memory, Address& value) {
  Cursor cursor(description.data, static_cast<Address>(location.value));
  return evaluate(cursor.take(cursor.unsigned_leb()), registers, memory, value);
}

Step register_plus(const Registers& registers, std::uint32_t number, std::int64_t offset, Address& value) {
  if (!registers.has(number)) return Step::needs_register;
  value = registers.get(number) + offset;
  return Step::done;
}

Step recover(const FrameDescription& description, unsigned number, Address cfa, const Registers& registers,
             Memory& memory, Address& value) {
  const Location& location = description.row.registers[number];
  const auto load = [&](Address address) { return memory.read(address, value) ? Step::done : Step::failed; };
  value = cfa;
  switch (location.kind) {
    case Kind::unchanged:
      return number == Registers::stack_pointer ? Step::done : register_plus(registers, number, 0, value);
    case Kind::undefined: return Step::outermost;
    case Kind::saved_at_offset: return load(cfa + location.value);
    case Kind::is_offset: value = cfa + location.value; return Step::done;
    case Kind::in_register: return register_plus(registers, location.number, 0, value);
    case Kind::is_expression: return run_expression(description, location, registers, memory, value);
    case Kind::saved_at_expression: {
      const Step step = run_expression(description, location, registers, memory, value);
      return step == Step::done ? load(value) : step;
    }
  }
  return Step::failed;
}

// The caller goes on at what the return column held at the call.
void derive_program_counter(std::uint32_t return_column, FrameDescription& description) {
  Location* registers = description.row.registers;
  const Location kept = registers[return_column];
  registers[Registers::program_counter] =
      kept.kind != Kind::unchanged ? kept : Location{Kind::in_register, return_column};
  // glibc's _dl_runtime_resolve does not count the two words that the PLT has pushed, which end with this
  // one.
  description.is_corrected = kept.kind == Kind::saved_at_offset && kept.value >= 0 &&
                             !description.is_signal_frame &&
                             registers[Registers::stack_pointer].kind == Kind::unchanged;
  if (description.is_corrected)
    registers[Registers::stack_pointer] = {Kind::is_offset, 0,
                                           static_cast<std::int64_t>(kept.value + sizeof(Address))};
}

}  // namespace

FrameTable frame_table(const Module& module) {
  if (module.frame_index == 0) return {};
  Cursor cursor(module.frame_data, module.frame_index);
  const auto version = cursor.fixed<std::uint8_t>();
  const auto start_encoding = cursor.fixed<std::uint8_t>();
  const auto count_encoding = cursor.fixed<std::uint8_t>();
  const auto table_encoding = cursor.fixed<std::uint8_t>();
  cursor.number(start_encoding);
  const std::uint64_t count = cursor.number(count_encoding);
  const Range rest = cursor.rest();
  // Every linker writes this one encoding.
  const bool usable = version == 1 && table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
  return usable && count <= (rest.end - rest.begin) / 8 ? FrameTable{rest.begin, count} : FrameTable{};
}

Address function_around(const Module& module, Address pc) {
  Cie cie;
  Fde fde;
  return read_fde(module, pc, cie, fde) ? fde.function : 0;
}

bool describe_frame(const Module& module, Address pc, CfiScratch& scratch, FrameDescription& description) {
  Cie cie;
  Fde fde;
  if (!read_fde(module, pc, cie, fde)) return false;
  description.function = fde.function;
  description.data = module.frame_data;
  description.is_signal_frame = cie.is_signal_frame;
  description.row = scratch.initial = {};
  Interpreter interpreter(cie, scratch, description.row, description.function);
  if (!interpreter.run(cie.instructions, pc)) return false;
  scratch.initial = description.row;
  if (!interpreter.run(fde.instructions, pc)) return false;
  description.signs_return_address = interpreter.has_met_signing();
  description.is_corrected = false;
  if (cie.return_column != Registers::program_counter)
    derive_program_counter(static_cast<std::uint32_t>(cie.return_column), description);
  return description.row.cfa.kind != Kind::unchanged;
}

// As in CFI that is written for such a frame, the function starts a byte early, where its "call" is looked
// up.
void describe_signal_frame(Address code, FrameDescription& description) {
  description = {.function = code - 1, .is_signal_frame = true};
  description.row.cfa = {Kind::is_offset, Registers::stack_pointer, 0};
  for (unsigned number = 0; number < Registers::count; ++number)
    description.row.registers[number] = {Kind::saved_at_offset, 0, arch::place_in_signal_frame(number)};
}

Step step_frame(const FrameDescription& description, Memory& memory, CfiScratch& scratch,
                Registers& registers) {
  const Location& rule = description.row.cfa;
  Address cfa = 0;
  const Step found = rule.kind == Kind::is_expression
                         ? run_expression(description, rule, registers, memory, cfa)
                         : register_plus(registers, rule.number, rule.value, cfa);
  if (found != Step::done) return found;
  for (unsigned number = 0; number < Registers::count; ++number) {
    Address value = 0;
    const Step step = recover(description, number, cfa, registers, memory, value);
    if (step == Step::done) {
      scratch.caller.set(number, number == Registers::program_counter ? arch::strip_signature(value) : value);
    } else if (number == Registers::program_counter || number == Registers::stack_pointer) {
      return step;
    } else {
      scratch.caller.forget(number);
    }
  }
  // The call has overwritten it.
  if (arch::has_link_register && !description.is_signal_frame) scratch.caller.forget(Registers::link);
  registers = scratch.caller;
  return Step::done;
}

}  // namespace sonde::unwind
