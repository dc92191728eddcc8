// The call paths of intercepted calls. A program makes most of them from a few places, over and over, so each
// thread remembers some, with what proves that the stack is still the same.
#pragma once

#include "hpcrun-like/handler/path_end.hpp"
#include "hpcrun-like/python/layout.hpp"
#include "hpcrun-like/store/profile.hpp"
#include "hpcrun-like/unwind/witness.hpp"

namespace sonde::runtime {

struct Thread;

// All-zero memory is valid.
struct KnownPaths {
  static constexpr std::size_t set_bits = 5;
  static constexpr std::size_t ways = 8;

  struct Key {
    std::uint64_t hash;  // of all but the stack that a path depends on; 0 if there is none
    Item item;
  };

  struct Set {
    Key keys[ways];
    std::uint32_t misses;
    unwind::Witness witnesses[ways];
  };

  // For a new profile, or a new stack.
  void forget() { ++generation; }

  // The interpreter that a walk has met. It holds while no more libraries have been unloaded.
  struct Python {
    const python::Layout* layout;
    unwind::Address (*thread_state)();
    std::uint64_t unloads;
  };

  Python python;
  std::uint64_t generation;
  Set* sets;  // made at the first call
};

// The node for the caller's call path, as a Walk would find it.
Item place_caller(Thread& thread, const PathEnd& end);

}  // namespace sonde::runtime
