// A thread's last few call paths, for calls that a loop makes again and again.
//
// A walk is a chain of dependent loads. Checking that the stack pointer is the same, and that every return
// address still lies where it lay, is not, and takes a fraction of the time.
#pragma once

#include <algorithm>

#include "hpcrun-like/unwind/path.hpp"

namespace sonde::runtime {

// All-zero memory is valid.
class RecentPaths {
 public:
  // `start` is the stack pointer of the caller, which lies in `stack`. False if the path has to be walked.
  bool recall(unwind::Address start, unwind::Range stack, unwind::Path& path) {
    for (Entry& entry : entries_) {
      if (entry.start != start || entry.stack_end != stack.end || entry.uses_left == 0) continue;
      std::uint32_t depth = 0;
      while (depth < entry.size && return_address_of(entry.frames[depth]) == entry.return_addresses[depth])
        ++depth;
      if (depth < entry.size) continue;
      --entry.uses_left;
      for (depth = 0; depth < entry.size; ++depth) path.frames[depth] = entry.frames[depth];
      path.size = entry.size;
      path.stop = unwind::Stop::root;
      path.guessed = false;
      return true;
    }
    return false;
  }

  // Keeps only whole paths of plain calls on the thread's own stack.
  void remember(unwind::Address start, unwind::Range stack, const unwind::Path& path) {
    constexpr unwind::Address page = 4096;
    const auto is_plain_call = [&](const unwind::Frame& frame) {
      return frame.stack > start && stack.holds(frame.stack) && frame.module < unwind::first_name &&
             (return_address_of(frame) - 1 - frame.address) % page == 0;
    };
    if (path.stop != unwind::Stop::root || path.guessed || path.size == 0 || path.size > most_frames ||
        !stack.holds(start) || !std::all_of(path.frames, path.frames + path.size, is_plain_call)) {
      return;
    }
    Entry& entry = entries_[next_++ % std::size(entries_)];
    entry.start = start;
    entry.stack_end = stack.end;
    entry.size = path.size;
    entry.uses_left = most_uses;
    for (std::uint32_t depth = 0; depth < path.size; ++depth) {
      entry.frames[depth] = path.frames[depth];
      entry.return_addresses[depth] = return_address_of(path.frames[depth]);
    }
  }

 private:
  static constexpr std::uint32_t most_frames = 96;
  // A library that takes another's place could have its calls at the very same addresses. That cannot last.
  static constexpr std::uint32_t most_uses = 64;

  struct Entry {
    unwind::Address start, stack_end;
    std::uint32_t size, uses_left;
    unwind::Address return_addresses[most_frames];
    unwind::Frame frames[most_frames];
  };

  static unwind::Address return_address_of(const unwind::Frame& frame) {
    return reinterpret_cast<const unwind::Address*>(frame.stack)[-1];
  }

  std::uint32_t next_;
  Entry entries_[16];
};

}  // namespace sonde::runtime
