// OpenMP in call paths.
//
// The OpenMP runtime's frames are left out of every path, and a worker's path goes on from the call that
// opened its team. So all the threads of a team have the same paths. A thread that is in the runtime itself
// gets one frame that says what it does there. runtime/gomp.cpp and runtime/ompt.cpp keep the state up to
// date.
#pragma once

#include <atomic>

#include "hpcrun-like/handler/profile.hpp"

namespace sonde::runtime {

enum class OpenMpState : std::uint8_t { working, overhead, idle, barrier, task_wait, lock_wait };

// The call that opened a parallel region.
struct Opening {
  std::uint32_t profile;  // 0 if there is none
  Item item;

  bool operator==(const Opening&) const = default;
};

// A parallel region of a runtime with OMPT. It lies in the state of the thread that opened it.
struct Team {
  Opening opening;
  std::uint64_t* largest_size;
  std::atomic<std::uint32_t> closings;
};

// All-zero memory is valid.
struct OpenMpThread {
  static constexpr std::uint32_t max_nesting = 8;

  Opening parent;    // of the last team that it has joined as a worker
  bool is_in_body;   // libgomp: it runs that team's function
  const Team* team;  // OMPT: that team, which is over once its closings differ from these
  std::uint32_t closings;
  std::uint64_t waits;  // OMPT: a byte for each wait that it is in, the innermost lowest
  bool awaits_lock;

  std::uint32_t open_teams;
  Team teams[max_nesting];

  OpenMpState found;  // in the last path

  // For the next thread that gets this state.
  void forget_teams() {
    parent = {};
    team = nullptr;
    waits = open_teams = 0;
    is_in_body = awaits_lock = false;
  }
};

// The runtimes that the process has been seen to use. They may be added from any thread.
void add_openmp_module(std::uint32_t module);
void add_c_library_module(std::uint32_t module);
void add_waiting_function(std::uint32_t function, OpenMpState state);

inline constinit std::atomic<bool> uses_openmp = false;

// Takes the runtime's frames out of a path, and sets `thread.found`.
void leave_out_openmp(OpenMpThread& thread, bool may_be_worker, unwind::Path& path);

// The node under `item` for what was found.
Item place_openmp_state(const OpenMpThread& thread, Profile& profile, Item item);

}  // namespace sonde::runtime
