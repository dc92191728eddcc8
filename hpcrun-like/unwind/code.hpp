// What can be learnt from the instructions themselves, where CFI is missing or is not enough.
//
// A function leaves the stack as it found it, whichever way it takes. So any one route through its control
// flow will do: from an instruction to a return, it shows where the caller's registers are, and from the
// entry to an instruction, how large the frame is there. First a route is searched, then its effect is
// worked out. Nothing here depends on a stack or on registers' values, so the answers can be kept.
#pragma once

#include <optional>

#include "hpcrun-like/unwind/effect.hpp"
#include "hpcrun-like/unwind/module_cache.hpp"

namespace sonde::unwind {

// What the instruction before a supposed return address says about it.
enum class Link : std::uint8_t {
  no_call,
  calls_another,
  signal_return,  // the kernel plants this one
  possible,       // through a pointer, or to a function that is not known
  certain,
};

// How a call through a pointer may lead to a function.
enum class PointerCall : std::uint8_t { never, by_tail_call, directly };

class Code {
 public:
  void attach(Host& host, ModuleCache& modules) {
    host_ = &host;
    modules_ = &modules;
  }

  // `after_call`: `pc` is a return address. It looks at no module but the one whose `code` holds `pc`.
  bool find_epilogue(Range code, Address pc, bool after_call, Epilogue& epilogue);

  struct Distance {
    Address least = 0;
    std::optional<Address> foreseen;  // on one route, unless it depends on values
  };

  // How far above the stack pointer a register points at `pc`, in the function that starts at `entry`.
  Distance distance_to(unsigned number, Address entry, Address pc);

  // Whether that distance may differ between routes: see frame_growth.cpp.
  bool frame_may_grow(unsigned number, Address entry);

  // Whether the call before `return_address` leads to `callee`, also by way of stubs and tail calls. That is
  // the start of a function or of a fragment, any place in code without CFI, or 0 if it is not known.
  Link link(Address return_address, Address callee);

  struct TailCall {
    Address function = 0;  // 0 if there is none
    Address jump = 0;
  };

  // Where the function of `code` that was called before `return_address` jumps out, given that it has.
  TailCall find_tail_call(Range code, Address return_address, std::uint32_t callee);

  // The function that the call before `return_address` enters, beyond any stubs; 0 if that is not known.
  Address function_called_before(Address return_address);

  // A call, or a jump out of a function.
  struct Exit {
    Address end = 0;  // of the instruction; 0 if there is none
    bool is_call = false;
    Address function = 0;  // that a jump enters; 0 if that is not known
  };

  // The first at or after `from`.
  Exit next_exit(Address function, Address from);

  // See pointer_targets.cpp.
  PointerCall pointer_call_to(Address function);

 private:
  // Instructions in a row. A route leaves its parent after the instruction at `parent_exit`.
  struct Block {
    Address start = 0;
    Address parent_exit = 0;
    std::uint16_t parent = 0;
    bool is_doubtful = false;  // it may not be this function's: it follows a call or a computed jump
    bool is_explored = false;
  };

  struct Place {
    std::uint16_t block = 0;
    Address address = 0;  // 0 for none
  };

  static constexpr Address any_return = 1;
  static constexpr std::uint16_t max_blocks = 512;
  static constexpr Address window_size = 1024;
  static constexpr Address no_window = 1;
  static constexpr std::uint8_t max_computed_jumps = 16;

  const std::uint8_t* bytes_at(Address address);
  Instruction instruction_at(Address address);
  Address target_of(const Instruction& instruction);
  Address target_of_stub(Address address);
  Address function_at(Address address);
  bool is_padding(Address address);
  bool is_at_next_function(Address address);
  void add_block(const Block& block);
  Place explore(std::uint16_t block, Address goal);
  Place search(Address start, Address goal, Range bounds = {0, ~Address{0}});
  template <class Visit>
  void follow_route(Place end, Visit visit);
  Link link_through(const Instruction& call, Address callee);

  // frame_growth.cpp
  bool sweep_for_growth(unsigned number, Address start, bool is_cold_part);

  // link_register.cpp
  Address function_entered_by(const Instruction& instruction);

  // pointer_targets.cpp
  struct Reached;
  bool is_start_of_instruction(Address address);
  bool is_lea_before(Address operand);
  bool is_call_or_jump(Address end, Address target, Reached& reached);
  bool is_address_taken(const Module& module, Address function, Reached& reached);

  Host* host_ = nullptr;
  ModuleCache* modules_ = nullptr;
  Effect effect_;
  Range bounds_;
  Address window_begin_ = 0;
  std::uint32_t steps_left_ = 0;
  std::uint16_t block_count_ = 0;
  bool is_incomplete_ = false;  // the search ran out of room or time
  std::uint8_t computed_jump_count_ = 0;
  Place computed_jumps_[max_computed_jumps];
  std::uint8_t window_[window_size + Instruction::max_length] = {};
  std::uint16_t block_index_[2 * max_blocks] = {};
  std::uint16_t route_[max_blocks] = {};
  Block blocks_[max_blocks];
};

}  // namespace sonde::unwind
