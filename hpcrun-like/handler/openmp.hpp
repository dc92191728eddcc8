// OpenMP in call paths.
//
// The OpenMP runtime's frames are left out of every path, and a worker's path goes on from the call that
// opened its team. So all the threads of a team have the same paths. A thread that is in the runtime itself
// gets one frame that says what it does there. runtime/gomp.cpp and runtime/ompt.cpp keep the state up to
// date.
#pragma once

#include <atomic>

#include "hpcrun-like/handler/recent_samples.hpp"
#include "hpcrun-like/store/profile.hpp"

namespace sonde::runtime {

enum class OpenMpState : std::uint8_t { working, overhead, idle, barrier, task_wait, lock_wait };

// The call that opened a parallel region.
struct Opening {
  std::uint32_t profile;  // 0 if there is none
  Item item;

  bool operator==(const Opening&) const = default;
};

// A thread's way through the barriers of its innermost team: see runtime/barriers.hpp.
struct Teamwork {
  std::uint64_t next_barrier;  // a name that all members find alike
  std::uint32_t team_size;
  bool is_working;  // between two barriers, in a team of several
};

// A parallel region of a runtime with OMPT. It lies in the state of the thread that opened it.
struct Team {
  Opening opening;
  std::uint64_t* largest_size;
  std::atomic<std::uint32_t> closings;
  std::uint64_t name;
  Teamwork outer_work;  // the opener's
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

  Teamwork work;
  std::uint64_t teams_named;
  std::atomic<std::uint64_t> arrived_at, arrived_ns;  // its last barrier
  RecentSamples samples;                              // of its work since then

  // It changes when a worker's team ends, which the worker may sleep through.
  std::uint32_t team_epoch() const {
    const Team* current = team;
    return current != nullptr ? current->closings.load(std::memory_order_relaxed) : 0;
  }

  // For the next thread that gets this state.
  void forget_teams() {
    parent = {};
    team = nullptr;
    work = {};
    waits = open_teams = 0;
    is_in_body = awaits_lock = false;
  }
};

// The runtimes that the process has been seen to use. They may be added from any thread.
void add_openmp_module(std::uint32_t module);
bool is_openmp_module(std::uint32_t module);
void add_c_library_module(std::uint32_t module);
void add_waiting_function(std::uint32_t function, OpenMpState state);

inline constinit std::atomic<bool> uses_openmp = false;

// Takes the runtime's frames out of a path, and returns what the thread does.
OpenMpState leave_out_openmp(const OpenMpThread& thread, bool may_be_worker, unwind::Path& path);

// The node under `item` for what was found.
Item place_openmp_state(OpenMpState found, Profile& profile, Item item);

}  // namespace sonde::runtime
