// Whether a function's frame has one size. The route from its entry to an instruction does not tell:
//
//   if (size > sizeof small) buffer = alloca(size);    <- one route has this, and the other has not
//   read(file, buffer, size);
//
// So all of its instructions are read, in stretches that end at a jump or a branch. The stretch that sets the
// frame pointer is the prologue. Any other must give back what it takes from the stack, as it does after a
// call with arguments there.
#include <span>

#include "hpcrun-like/unwind/code.hpp"

namespace sonde::unwind {
namespace {

constexpr unsigned most_swept_instructions = 200'000;
constexpr std::int32_t least_allocation = 16;  // a word is padding for arguments

class Stretch {
 public:
  explicit Stretch(unsigned frame_pointer) : frame_pointer_(frame_pointer) {}

  // Returns whether the instruction allocates a fixed amount.
  bool add(const Instruction& instruction) {
    constexpr unsigned stack_pointer = Registers::stack_pointer;
    bool allocates = false;
    for (const Move& move : std::span(instruction.moves, instruction.move_count)) {
      if (is_epilogue_ || move.kind == Move::Kind::store) continue;
      const bool assigns = move.kind == Move::Kind::assign;
      if (move.data == frame_pointer_) {
        is_prologue_ |= assigns && move.base == stack_pointer;
        is_epilogue_ = move.kind == Move::Kind::load;
      } else if (move.data == stack_pointer && assigns && move.base == stack_pointer) {
        taken_ -= move.offset;
        allocates = instruction.move_count == 1 && move.offset <= -least_allocation;
      } else if (move.data == stack_pointer) {
        is_epilogue_ = assigns && move.base == frame_pointer_;
        is_computed_ |= !is_epilogue_;
      }
    }
    is_computed_ |= !is_epilogue_ && (instruction.clobbered >> stack_pointer & 1) != 0;
    has_allocated_ |= allocates;
    return allocates;
  }

  bool is_prologue() const { return is_prologue_; }
  bool is_epilogue() const { return is_epilogue_; }
  bool grows() const { return is_computed_ || (!is_prologue_ && has_allocated_ && taken_ > 0); }

 private:
  unsigned frame_pointer_;
  std::int64_t taken_ = 0;
  bool has_allocated_ = false;
  bool is_computed_ = false;
  bool is_prologue_ = false;
  bool is_epilogue_ = false;
};

}  // namespace

bool Code::sweep_for_growth(unsigned number, Address start, bool is_cold_part) {
  Stretch stretch(number);
  Range allocating;  // from the setting of the frame pointer to the prologue's last allocation
  Address cold_part = 0;
  Address at = start;
  for (unsigned count = 0; count < most_swept_instructions; ++count) {
    const Instruction instruction = instruction_at(at);
    if (instruction.flow != Instruction::Flow::next && function_at(at) != start) return false;
    at += instruction.length;
    if (instruction.flow == Instruction::Flow::next) {
      const bool allocates = stretch.add(instruction);
      if (stretch.is_prologue() && allocating.begin == 0) allocating = {at, at};
      if (stretch.is_prologue() && allocates) allocating.end = at;
      continue;
    }
    if (instruction.flow == Instruction::Flow::call) continue;
    if (stretch.grows()) return true;
    if (instruction.target_kind == Instruction::Target::direct && !stretch.is_epilogue()) {
      if (allocating.holds(instruction.target)) return true;
      const Address other = function_at(instruction.target);
      if (!is_cold_part && other != 0 && other != start && other != cold_part) {
        cold_part = other;
        if (sweep_for_growth(number, cold_part, true)) return true;
      }
    }
    stretch = Stretch(number);
  }
  return true;
}

bool Code::frame_may_grow(unsigned number, Address entry) {
  window_begin_ = no_window;
  bounds_ = {0, ~Address{0}};
  return sweep_for_growth(number, entry, false);
}

}  // namespace sonde::unwind
