// Run-time compilers name their code in /tmp/perf-PID.map, which is on one node and does not outlast the job.
// Others write a jitdump file. So the names are kept beside the process's file: while it runs, in case it is
// killed, and when it ends.
#pragma once

#include <cstdint>

namespace sonde::runtime {

// Until a call path has had code that is in no binary, nothing is looked for. Only on the helper thread.
void save_perf_map_if_due(std::uint64_t now);
void save_perf_map();

// In the child of a fork, before `process` starts afresh: it has its parent's code too.
void inherit_perf_map();

}  // namespace sonde::runtime
