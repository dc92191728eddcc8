// The host's side: a call into the GPU's library. This is all that a launching thread pays for.
#pragma once

#include <span>

#include "hpcrun-like/plugins/gpu/launches.hpp"
#include "hpcrun-like/plugins/gpu/operation.hpp"

namespace sonde::gpu {

struct Call {
  enum class Kind : std::uint8_t { other, prefetch, allocation, release, sync };

  Kind kind = Kind::other;
  Sync sync = Sync::unknown;
  Expect expect = Expect::none;
  bool is_blocking = false;       // a copy that the host waits for
  std::uint64_t correlation = 0;  // by which its operations will name it; 0 if there are none
};

// How the call path is to end. A wrapper names the function that it is about to call. A callback names the
// libraries that it was called through, whose frames are left out, but for the outermost with `keep_entry`.
struct CallSite {
  const void* callee = nullptr;
  const char* name = nullptr;  // stands for the callee if that has no address
  std::span<const std::uint32_t> libraries;
  bool keep_entry = false;
};

struct Outcome {
  bool has_failed = false;
  Memory memory = Memory::unknown;  // of an allocation whose size is known by now
  std::uint64_t bytes = 0;
};

// Calls nest, and then count as the outermost. Both return the time, and neither changes errno.
std::uint64_t begin_call(const Call& call, const CallSite& site);
std::uint64_t end_call(const Call& call, const Outcome& outcome);

bool is_in_call();

// Whether the thread's last call was a launch that is measured, of which a library may now tell more.
struct Collective;
struct Part;
bool has_just_launched();
void describe_launch(const Collective& collective, std::span<const Part> parts);
void forget_launch();

// For the core.
void observe_threads();
void ensure_lane();
void forget_lane();

}  // namespace sonde::gpu
