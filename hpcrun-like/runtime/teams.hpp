// What the ways of following libgomp and runtimes with OMPT have in common.
#pragma once

#include <span>

#include "hpcrun-like/handler/thread.hpp"

namespace sonde::runtime {

// A function in which a thread waits, and of which the runtime tells no tool.
struct WaitingFunction {
  const char* name;
  OpenMpState state;
};

// `code` lies in an OpenMP runtime. Nothing happens if that is linked into other code, whose frames must
// stay.
void adopt_openmp_runtime(Thread& thread, const void* code, std::span<const WaitingFunction> waits);

// For the thread that is about to start a team: its call path, and the row's count of threads, or null.
struct NewTeam {
  Opening opening{};
  std::uint64_t name = 0;
  std::uint64_t* largest_size = nullptr;
  bool is_runtimes_own = false;  // as the helpers that LLVM's keeps for `target nowait`
};
NewTeam open_team();
void note_team_size(std::uint64_t* largest_size, std::uint64_t size);

// For a worker.
void join_team(Thread& thread, Opening opening);

}  // namespace sonde::runtime
