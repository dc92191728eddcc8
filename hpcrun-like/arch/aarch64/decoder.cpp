// Decodes A64 far enough to know where an instruction leads, and which general registers it writes. A library
// would be exact, but this runs in the signal handler. The groups and fields are those of Arm's manual.
#include "common/aarch64_word.hpp"
#include "hpcrun-like/arch/instruction.hpp"

namespace sonde::arch {
namespace {

using Flow = Instruction::Flow;
using Target = Instruction::Target;
using Kind = Move::Kind;

struct Word : Aarch64Word {
  bool bit(unsigned number) const { return field(number, 1) != 0; }
  bool adds_constant() const { return is(0xffc00000, 0x91000000); }
};

Word word_at(const std::uint8_t* bytes, std::size_t index = 0) {
  Word word{};
  __builtin_memcpy(&word.value, bytes + index * sizeof word.value, sizeof word.value);
  return word;
}

unsigned or_zero(unsigned number) { return number == stack_pointer ? Move::zero : number; }

class Decoder {
 public:
  Decoder(const std::uint8_t* bytes, std::uint64_t address)
      : bytes_(bytes), word_(word_at(bytes)), address_(address) {}

  Instruction run() {
    const unsigned group = word_.field(25, 4);
    if (group == 0b0010) {
      describe_sve();
    } else if (group < 0b0100) {
      if (group != 0 || !word_.bit(31)) result_.flow = Flow::stop;  // all but SME are undefined
    } else if (group >> 1 == 0b100) {
      if (!describe_stub()) describe_immediate_arithmetic();
    } else if (group >> 1 == 0b101) {
      describe_control();
    } else if ((group & 0b0101) == 0b0100) {
      describe_access();
    } else if ((group & 0b0111) == 0b0101) {
      describe_register_arithmetic();
    } else {
      describe_floating_point();
    }
    return result_;
  }

 private:
  void move(Kind kind, unsigned data, unsigned base, std::int64_t offset) {
    if (data == Move::zero && kind != Kind::store) return;
    result_.moves[result_.move_count++] = {kind, static_cast<std::uint8_t>(data),
                                           static_cast<std::uint8_t>(base),
                                           static_cast<std::int32_t>(offset)};
  }

  void clobber(unsigned number) {
    if (number != Move::zero) result_.clobbered |= RegisterSet{1} << number;
  }

  void clobber_destination() { clobber(or_zero(word_.rd())); }

  void lead(Flow flow, Target kind, std::uint64_t target) {
    result_.flow = flow;
    result_.target_kind = kind;
    result_.target = target;
  }

  void lead_by(Flow flow, unsigned lowest, unsigned width) {
    lead(flow, Target::direct, address_ + 4 * word_.signed_field(lowest, width));
  }

  // A veneer is `adrp x16; add x16; br x16`, and a PLT entry `adrp x16; ldr x17; add x16; br x17`, where the
  // pointer may be authenticated before the jump.
  bool describe_stub() {
    constexpr std::uint32_t br_x16 = 0xd61f0200, br_x17 = 0xd61f0220, autia1716 = 0xd503219f;
    if (!word_.is_adrp() || word_.rd() != 16) return false;
    const Word second = word_at(bytes_, 1);
    const std::uint64_t page = word_.computed_address(address_), offset = second.field(10, 12);
    const unsigned last = word_at(bytes_, 3).value == autia1716 ? 4 : 3;
    if (second.is(0xffc003ff, 0x91000210) && word_at(bytes_, 2).value == br_x16) {
      result_.length = 12;
      lead(Flow::jump, Target::direct, page + offset);
    } else if (second.is(0xffc003ff, 0xf9400211) && word_at(bytes_, last).value == br_x17) {
      result_.length = static_cast<std::uint8_t>(4 * (last + 1));
      lead(Flow::jump, Target::in_memory, page + 8 * offset);
    }
    return result_.flow == Flow::jump;
  }

  void describe_immediate_arithmetic() {
    const bool sets_flags = word_.bit(29);
    if (word_.is(0xbf800000, 0x91000000)) {  // add and sub of 64 bits, which also move to and from sp
      const std::int64_t amount = std::int64_t{word_.field(10, 12)} << (word_.bit(22) ? 12 : 0);
      move(Kind::assign, word_.rd(), word_.rn(), word_.bit(30) ? -amount : amount);
    } else if (word_.is(0x7fe00000, 0x52800000)) {  // movz
      move(Kind::assign, or_zero(word_.rd()), Move::zero, word_.field(5, 16));
    } else {
      const bool may_write_sp =
          (word_.is(0x1f000000, 0x11000000) && !sets_flags) ||            // add, sub
          (word_.is(0x1f800000, 0x12000000) && word_.field(29, 2) != 3);  // and, orr, eor
      clobber(may_write_sp ? word_.rd() : or_zero(word_.rd()));
    }
  }

  void add_or_subtract(unsigned to, unsigned left, unsigned right) {
    if (to == Move::zero) return;
    move(Kind::assign, Move::scratch, left, 0);
    move(word_.bit(30) ? Kind::subtract : Kind::add, Move::scratch, right, 0);
    move(Kind::assign, to, Move::scratch, 0);
  }

  void describe_register_arithmetic() {
    const bool only_compares = word_.is(0x1fe00000, 0x1a400000) ||                             // ccmp, ccmn
                               (word_.is(0x1fe00000, 0x1a000000) && word_.field(10, 6) != 0);  // rmif, setf
    if (word_.is(0xffe0ffe0, 0xaa0003e0)) {                                                    // mov
      move(Kind::assign, or_zero(word_.rd()), or_zero(word_.rm()), 0);
    } else if (word_.is(0xbfe0fc00, 0x8b000000)) {  // add and sub, with no shift
      add_or_subtract(or_zero(word_.rd()), or_zero(word_.rn()), or_zero(word_.rm()));
    } else if (word_.is(0xbfe07c00, 0x8b206000)) {  // the same in the form that can name sp
      add_or_subtract(word_.rd(), word_.rn(), or_zero(word_.rm()));
    } else if (word_.is(0x3fe00000, 0x0b200000)) {
      clobber(word_.rd());
    } else if (!only_compares) {
      clobber_destination();
    }
  }

  void describe_control() {
    constexpr std::uint32_t nop = 0xd503201f;
    if (word_.is(0x7c000000, 0x14000000)) {  // b, bl
      lead_by(word_.bit(31) ? Flow::call : Flow::jump, 0, 26);
    } else if (word_.is(0x7e000000, 0x34000000) || word_.is(0xff000000, 0x54000000)) {  // cbz, b.cond
      lead_by(Flow::branch, 5, 19);
    } else if (word_.is(0x7e000000, 0x36000000)) {  // tbz
      lead_by(Flow::branch, 5, 14);
    } else if (word_.is(0xfe000000, 0xd6000000)) {
      describe_branch_to_register();
    } else if (word_.is(0xffe0001f, 0xd4000001)) {  // svc
      clobber(0);
    } else if (word_.is(0xffffffe0, 0xd53bd040)) {  // mrs from tpidr_el0
      move(Kind::assign, or_zero(word_.rd()), Move::thread_pointer, 0);
    } else if (word_.is(0xffe00000, 0xd5200000)) {  // any other mrs
      clobber_destination();
    } else if (word_.is(0xffe00000, 0xd5000000)) {
      // Barriers and hints. Among those are `bti`, and the signing of x30, which `strip_signature` undoes.
      result_.is_padding = word_.value == nop;
    } else {
      result_.flow = Flow::stop;
    }
  }

  // Each also has forms that authenticate the address.
  void describe_branch_to_register() {
    const bool authenticates = word_.bit(11);
    switch (word_.field(21, 3)) {
      case 0:
        // Stubs and tail calls jump by x16 or x17: no other register may lead to a function's landing pad.
        return lead(Flow::jump, word_.rn() == 16 || word_.rn() == 17 ? Target::in_memory : Target::computed,
                    0);
      case 1: return lead(Flow::call, Target::computed, 0);
      case 2:
        result_.flow = Flow::function_return;
        return move(Kind::assign, program_counter, authenticates ? link_register : or_zero(word_.rn()), 0);
      default: result_.flow = Flow::stop;
    }
  }

  // A load or a store of one register, or of two that lie side by side.
  struct Access {
    bool loads;
    bool is_of_words;  // whole general registers
    bool is_pair;
    std::int64_t offset;
    std::int64_t step;  // which it adds to the base afterwards
  };

  void transfer(const Access& access) {
    const unsigned base = word_.rn();
    const auto one = [&](unsigned data, std::int64_t offset) {
      if (access.is_of_words)
        return move(access.loads ? Kind::load : Kind::store, or_zero(data), base, offset);
      if (access.loads && !word_.bit(26)) clobber(or_zero(data));
    };
    // A load may overwrite its own base.
    const bool is_base_first = word_.rd() == base;
    if (!is_base_first) one(word_.rd(), access.offset);
    if (access.is_pair) one(word_.rt2(), access.offset + 8);
    if (is_base_first) one(word_.rd(), access.offset);
    if (access.step != 0) move(Kind::assign, base, base, access.step);
  }

  void describe_pair() {
    constexpr unsigned after = 1, before = 3;
    const unsigned size = word_.field(30, 2), indexing = word_.field(23, 2);
    const bool is_vector = word_.bit(26), loads = word_.bit(22);
    const unsigned scale = is_vector ? 4 << size : size == 2 ? 8 : size == 1 && !loads ? 16 : 4;
    const std::int64_t offset = word_.signed_field(15, 7) * scale;
    transfer({loads, !is_vector && size == 2, true, indexing == after ? 0 : offset,
              indexing == after || indexing == before ? offset : 0});
  }

  void describe_single() {
    constexpr unsigned after = 1, before = 3;
    const bool is_general = !word_.bit(26), is_wide = is_general && word_.field(30, 2) == 3;
    const bool loads = word_.field(22, 2) != 0, prefetches = is_wide && word_.field(22, 2) == 2;
    const unsigned indexing = word_.field(10, 2);
    if (!word_.bit(24) && word_.bit(21)) {  // indexed by a register, atomic, or authenticated
      if (is_general && (indexing != 2 || (loads && !prefetches))) clobber_destination();
      if (indexing == before) clobber(word_.rn());
    } else if (prefetches) {
      return;
    } else if (word_.bit(24)) {
      transfer({loads, is_wide, false, 8 * std::int64_t{word_.field(10, 12)}, 0});
    } else {
      const std::int64_t offset = word_.signed_field(12, 9);
      transfer({loads, is_wide, false, indexing == after ? 0 : offset,
                indexing == after || indexing == before ? offset : 0});
    }
  }

  // Exclusive and ordered accesses, and compare-and-swap.
  void describe_synchronising() {
    const bool is_ordered = word_.bit(23), is_double = word_.bit(21), loads = word_.bit(22);
    const bool swaps = is_double && (is_ordered || !word_.bit(31));
    if (swaps || (!is_ordered && !loads)) clobber(or_zero(word_.rm()));
    if (swaps && !is_ordered) clobber(or_zero(word_.rm() | 1));
    if (!swaps && loads) clobber_destination();
    if (!swaps && loads && is_double) clobber(or_zero(word_.rt2()));
  }

  void describe_access() {
    if (word_.is(0x38000000, 0x28000000)) {
      describe_pair();
    } else if (word_.is(0x38000000, 0x38000000)) {
      describe_single();
    } else if (word_.is(0x3f000000, 0x08000000)) {
      describe_synchronising();
    } else if (word_.is(0xbe800000, 0x0c800000)) {  // NEON's structures, with a step
      clobber(word_.rn());
    } else if (word_.is(0xff200000, 0xd9200000)) {  // tags of memory
      if (word_.bit(10)) clobber(word_.rn());
      if (word_.field(10, 2) == 0 && word_.bit(22)) clobber_destination();
    } else if (word_.is(0x3b200c00, 0x19000400)) {  // copying and filling
      for (const unsigned number : {word_.rd(), word_.rn(), word_.rm()}) clobber(or_zero(number));
    } else if ((word_.is(0x3f000000, 0x18000000) && word_.field(30, 2) != 3) ||  // a literal
               (word_.is(0x3f000000, 0x19000000) && word_.field(22, 2) != 0)) {  // ldapur
      clobber_destination();
    }
  }

  void describe_floating_point() {
    const unsigned opcode = word_.field(16, 3);
    const bool converts = word_.is(0x7f20fc00, 0x1e200000) || word_.is(0x7f200000, 0x1e000000);
    const bool is_from_general = opcode == 2 || opcode == 3 || opcode == 7;  // scvtf, ucvtf, fmov
    if ((converts && !is_from_general) || word_.is(0xbfe0ec00, 0x0e002c00))
      clobber_destination();  // smov, umov
  }

  void describe_sve() {
    const bool writes_general = word_.is(0xffe0f000, 0x04a05000) ||  // rdvl
                                word_.is(0xff20e000, 0x0420e000) ||  // cntd, incd, sqdecd and their kin
                                word_.is(0xff38c000, 0x25208000) ||  // cntp
                                word_.is(0xff38f800, 0x25288800) ||  // incp and its kin
                                word_.is(0xff2ee000, 0x0520a000);    // lasta, clasta
    if (word_.is(0xffa0f000, 0x04205000)) clobber(word_.rd());       // addvl, addpl
    if (writes_general) clobber_destination();
  }

  const std::uint8_t* bytes_;
  Word word_;
  std::uint64_t address_;
  Instruction result_{.length = shortest_instruction};
};

}  // namespace

Instruction decode(const std::uint8_t* bytes, std::uint64_t address) {
  if (address % shortest_instruction != 0) return {.flow = Flow::stop, .length = 1};
  return Decoder(bytes, address).run();
}

Mention mention_of(std::uint64_t function, const std::uint8_t* bytes, std::uint64_t address) {
  using Part = Mention::Kind;
  if (address % shortest_instruction != 0) return {};
  const Word word = word_at(bytes);
  if (word.is_adr()) return {word.computed_address(address) == function ? Part::address : Part::none};
  if (word.is_adrp())
    return {word.computed_address(address) >> 12 == function >> 12 ? Part::page : Part::none};
  if (word.adds_constant())
    return {word.rn() != stack_pointer && word.field(10, 12) == (function & 0xfff) ? Part::offset_in_page
                                                                                   : Part::none};
  const bool leads_there = word.field(26, 3) == 0b101 && decode(bytes, address).target == function;
  return {leads_there ? Part::jump : Part::none, shortest_instruction};
}

Instruction plain_return() {
  return {.flow = Flow::function_return,
          .move_count = 1,
          .moves = {{Kind::assign, program_counter, link_register, 0}}};
}

}  // namespace sonde::arch
