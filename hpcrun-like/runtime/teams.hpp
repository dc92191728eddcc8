// What the ways of following libgomp and runtimes with OMPT have in common.
#pragma once

#include "hpcrun-like/handler/thread.hpp"

namespace sonde::runtime {

// `code` lies in an OpenMP runtime. False if that is linked into other code, whose frames must stay.
bool adopt_openmp_runtime(Thread& thread, const void* code);

// For the thread that is about to start a team: its call path, and the row's count of threads, or null.
struct NewTeam {
  Opening opening{};
  std::uint64_t* largest_size = nullptr;
};
NewTeam open_team();
void note_team_size(std::uint64_t* largest_size, std::uint64_t size);

// For a worker.
void join_team(Thread& thread, Opening opening);

}  // namespace sonde::runtime
