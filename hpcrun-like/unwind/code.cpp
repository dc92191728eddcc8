#include "hpcrun-like/unwind/code.hpp"

#include <algorithm>

namespace sonde::unwind {
namespace {

using Flow = Instruction::Flow;
using Target = Instruction::Target;

constexpr std::uint32_t max_steps = 20'000;
constexpr Address function_alignment = 16;
constexpr unsigned sp = Registers::stack_pointer;

}  // namespace

// Null if it cannot be read. The window divides a page, so it is readable whole or not at all.
const std::uint8_t* Code::bytes_at(Address address) {
  const Address begin = address / window_size * window_size;
  if (begin != window_begin_) {
    window_begin_ = no_window;
    if (!host_->copy(begin, window_, sizeof window_)) {
      if (!host_->copy(begin, window_, window_size)) return nullptr;
      std::fill(window_ + window_size, std::end(window_), 0);
    }
    window_begin_ = begin;
  }
  return window_ + (address - begin);
}

Instruction Code::instruction_at(Address address) {
  const std::uint8_t* bytes = bytes_at(address);
  return bytes != nullptr ? arch::decode(bytes, address) : Instruction{.flow = Flow::stop, .length = 1};
}

// 0 if it is not known.
Address Code::target_of(const Instruction& instruction) {
  if (instruction.target_kind == Target::direct) return instruction.target;
  Address target = 0;
  const bool is_read = instruction.target_kind == Target::in_memory && instruction.target != 0 &&
                       host_->copy(instruction.target, &target, sizeof target);
  return is_read ? arch::strip_signature(target) : 0;
}

bool Code::is_padding(Address address) {
  Address end = address;
  while (end % function_alignment != 0) {
    const Instruction instruction = instruction_at(end);
    if (!instruction.is_padding) return false;
    end += instruction.length;
  }
  return end - address > arch::shortest_instruction;  // unoptimised code has single ones anywhere
}

// 0 where there is no CFI.
Address Code::function_at(Address address) {
  const Module* module = bounds_.holds(address) ? modules_->find(*host_, address) : nullptr;
  return module != nullptr ? function_around(*module, address) : 0;
}

// What follows a call that never returns is not part of the caller.
bool Code::is_at_next_function(Address address) {
  const Address caller = function_at(address - 1);
  return caller != function_at(address) || (caller == 0 && is_padding(address));
}

void Code::add_block(const Block& block) {
  std::size_t slot = (block.start * 0x9e3779b97f4a7c15U >> 40) % std::size(block_index_);
  for (; block_index_[slot] != 0; slot = (slot + 1) % std::size(block_index_)) {
    Block& known = blocks_[block_index_[slot] - 1];
    if (known.start != block.start) continue;
    if (!known.is_explored && known.is_doubtful && !block.is_doubtful) known = block;
    return;
  }
  if (block_count_ == max_blocks) {
    is_incomplete_ = true;
    return;
  }
  blocks_[block_count_++] = block;
  block_index_[slot] = block_count_;
}

// Runs through a block, and adds those that follow it.
Code::Place Code::explore(std::uint16_t block, Address goal) {
  for (Address at = blocks_[block].start; steps_left_ > 0; --steps_left_) {
    if (!bounds_.holds(at)) return {};
    const Instruction instruction = instruction_at(at);
    const Address next = at + instruction.length;
    if (Range{at, next}.holds(goal)) return {block, at};
    const auto add = [&](Address start, bool is_doubtful) { add_block({start, at, block, is_doubtful}); };
    switch (instruction.flow) {
      case Flow::next: at = next; continue;
      case Flow::stop: return {};
      case Flow::function_return: return {block, goal == any_return ? at : 0};
      case Flow::branch:
        // The last one added is explored first, and returns tend to lie ahead.
        add(std::min(next, instruction.target), false);
        add(std::max(next, instruction.target), false);
        return {};
      case Flow::call:
        if (!is_at_next_function(next)) add(next, true);
        return {};
      case Flow::jump:
        if (instruction.target_kind == Target::in_memory && goal == any_return) return {block, at};
        if (const Address target = target_of(instruction)) {
          add(target, false);
          return {};
        }
        is_incomplete_ |= computed_jump_count_ == max_computed_jumps;
        if (computed_jump_count_ < max_computed_jumps) computed_jumps_[computed_jump_count_++] = {block, at};
        // What follows is a case of the same switch, or after a tail call a function: the stack fits both.
        if (goal == any_return) add(next, true);
        return {};
    }
  }
  is_incomplete_ = true;
  return {};
}

// Depth first, and doubtful blocks last.
Code::Place Code::search(Address start, Address goal, Range bounds) {
  bounds_ = bounds;
  std::ranges::fill(block_index_, 0);
  block_count_ = computed_jump_count_ = 0;
  is_incomplete_ = false;
  steps_left_ = max_steps;
  add_block({.start = start});
  while (steps_left_ > 0) {
    int chosen = -1;
    for (int block = block_count_ - 1; block >= 0; --block) {
      if (blocks_[block].is_explored) continue;
      chosen = block;
      if (!blocks_[block].is_doubtful) break;
    }
    if (chosen < 0) return {};
    blocks_[chosen].is_explored = true;
    if (const Place end = explore(static_cast<std::uint16_t>(chosen), goal); end.address != 0) return end;
  }
  is_incomplete_ = true;
  return {};
}

// Works out `effect_` from the search's start up to `end`, and calls `visit` after each instruction, and
// with `true` at the end of each block.
template <class Visit>
void Code::follow_route(Place end, Visit visit) {
  unsigned size = 0;
  for (std::uint16_t block = end.block; block != 0; block = blocks_[block].parent) route_[size++] = block;
  effect_.reset();
  for (Address at = blocks_[0].start;; at = blocks_[route_[--size]].start) {
    // Jumps, branches and calls, which end a block, change no register that matters but the link register.
    for (const Address exit = size == 0 ? end.address : blocks_[route_[size - 1]].parent_exit; at < exit;) {
      const Instruction instruction = instruction_at(at);
      at += instruction.length;
      effect_.apply(instruction, static_cast<std::int64_t>(at - blocks_[0].start));
      visit(false);
    }
    if (arch::has_link_register && size > 0 &&
        instruction_at(blocks_[route_[size - 1]].parent_exit).flow == Flow::call)
      effect_.apply({.clobbered = arch::RegisterSet{1} << Registers::link}, 0);
    visit(true);
    if (size == 0) return;
  }
}

bool Code::find_epilogue(Range code, Address pc, bool after_call, Epilogue& epilogue) {
  window_begin_ = no_window;
  bounds_ = code;
  if (after_call && is_at_next_function(pc)) return false;
  const Place end = search(pc, any_return, code);
  if (end.address == 0) return false;
  follow_route(end, [](bool) {});
  const Instruction last = instruction_at(end.address);
  effect_.apply(last.flow == Flow::function_return ? last : arch::plain_return(), 0);
  return effect_.extract(epilogue);
}

Code::Distance Code::distance_to(unsigned number, Address entry, Address pc) {
  window_begin_ = no_window;
  Place end = search(entry, pc);
  // The cases of a switch have the frame of its jump.
  if (end.address == 0 && computed_jump_count_ > 0) end = computed_jumps_[0];
  Distance distance;
  if (end.address == 0) return distance;
  bool has_begun = false;
  bool is_set_up = false;
  follow_route(end, [&](bool ends_block) {
    const Value& pointer = effect_.value_of(number);
    const Value& top = effect_.value_of(sp);
    const std::int64_t bytes = std::int64_t{pointer.offset} - top.offset;
    const bool is_constant = bytes >= 0 && top.plus(bytes) == pointer;
    distance.foreseen = is_constant ? std::optional<Address>(bytes) : std::nullopt;
    // What comes after the prologue's block may have been skipped, as a loop that probes the stack is.
    if (is_constant && !is_set_up) distance.least = bytes;
    has_begun |= is_constant;
    is_set_up |= ends_block && has_begun;
  });
  return distance;
}

Link Code::link_through(const Instruction& call, Address callee) {
  const Address target = target_of(call);
  if (target == 0 || callee == 0) return Link::possible;
  if (search(target, callee).address != 0) return Link::certain;
  // A pointer in memory may have been changed since.
  if (is_incomplete_ || call.target_kind == Target::in_memory) return Link::possible;
  // Without CFI, `callee` may lie in a case of a switch.
  if (computed_jump_count_ > 0 && function_at(callee) == 0) return Link::possible;
  for (unsigned i = 0; i < computed_jump_count_; ++i) {
    follow_route(computed_jumps_[i], [](bool) {});
    const bool is_tail_call = effect_.value_of(sp) == Value{.term = sp};
    if (is_tail_call) return Link::possible;
  }
  return Link::calls_another;
}

// Instructions cannot be read backwards, so each length is tried.
Link Code::link(Address return_address, Address callee) {
  window_begin_ = no_window;
  const std::uint8_t* bytes = bytes_at(return_address);
  if (bytes == nullptr) return Link::no_call;
  if (arch::is_signal_return(bytes)) return Link::signal_return;
  for (const unsigned length : arch::call_lengths) {
    const Instruction call = instruction_at(return_address - length);
    if (call.flow != Flow::call || call.length != length) continue;
    const bool leads_to_code = call.target_kind != Target::direct || bytes_at(call.target) != nullptr;
    if (leads_to_code) return link_through(call, callee);
  }
  return Link::no_call;
}

}  // namespace sonde::unwind
