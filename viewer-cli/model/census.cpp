#include "viewer-cli/model/census.hpp"

#include <algorithm>

namespace sonde::viewer {

Census take_census(const Analysis& analysis) {
  const RunFacts& run = analysis.run();
  Census census;
  std::vector<bool> hosts(run.hosts.size());
  const Thread* previous = nullptr;
  for (const Thread* thread : analysis.threads()) {
    census.ranks += previous == nullptr || previous->rank != thread->rank ? 1 : 0;
    census.children +=
        run.is_child(*thread) && (previous == nullptr || previous->process != thread->process) ? 1 : 0;
    const bool is_wrapper = thread->process && run.processes[*thread->process].is_set_aside &&
                            analysis.settings().processes.is_everything();
    if (thread->is_stream || !is_wrapper)
      (thread->is_stream ? census.streams : census.threads) += thread->merged;
    hosts[thread->host] = true;
    previous = thread;
  }
  if (!analysis.set_aside().empty()) census.threads = std::max(census.threads, census.ranks);
  census.nodes = std::ranges::count(hosts, true);
  return census;
}

}  // namespace sonde::viewer
