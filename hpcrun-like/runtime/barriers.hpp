// Which code keeps a team waiting at its barriers.
//
// Between two barriers the critical path is on the thread that comes last. Each thread announces its arrival
// in its own state, so a barrier gains no shared write. Only one that has been sampled since the last barrier
// looks at the others, and if all have come, charges those samples to the path.
#pragma once

#include "hpcrun-like/handler/thread.hpp"

namespace sonde::runtime {

// For its opener. All members must give `begin_teamwork` the same.
std::uint64_t name_team(Thread& opener);

void begin_teamwork(Thread& thread, std::uint64_t team_name, std::uint32_t team_size);

// The end of a region is a barrier too.
void arrive_at_barrier(Thread& thread);
void leave_barrier(Thread& thread);

// libgomp tells no tool of its barriers. This points the references to them in the binary that holds `code`
// at functions that do. Exporting those would leave open which copy of libgomp a call is for.
void watch_gomp_barriers(const void* code, void* runtime_handle);

}  // namespace sonde::runtime
