#include "viewer-cli/model/census.hpp"

#include <algorithm>

#include "viewer-cli/model/rank_sample.hpp"

namespace sonde::viewer {

Census take_census(const Analysis& analysis) {
  const RunFacts& run = analysis.run();
  Census census;
  std::vector<bool> hosts(run.hosts.size());
  const Thread* previous = nullptr;
  std::uint64_t wrappers = 0;
  for (const Thread* thread : analysis.threads()) {
    census.ranks += previous == nullptr || previous->rank != thread->rank ? 1 : 0;
    census.children +=
        run.is_child(*thread) && (previous == nullptr || previous->process != thread->process) ? 1 : 0;
    const bool is_wrapper = thread->process && run.processes[*thread->process].is_set_aside &&
                            analysis.settings().processes.is_everything();
    (thread->is_stream ? census.streams : is_wrapper ? wrappers : census.threads) += thread->merged;
    hosts[thread->host] = true;
    previous = thread;
  }
  census.nodes = std::ranges::count(hosts, true);
  if (const auto job = whole_job(analysis.experiment())) {
    // The ranks that were not read are taken to have as many wrappers.
    wrappers = wrappers * job->ranks / std::max<std::size_t>(census.ranks, 1);
    census = {job->ranks, job->threads - std::min(wrappers, job->threads), job->gpu_streams, job->nodes,
              job->children};
  }
  if (!analysis.set_aside().empty()) census.threads = std::max(census.threads, census.ranks);
  return census;
}

}  // namespace sonde::viewer
