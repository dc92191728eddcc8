#include "viewer-cli/model/wall_seconds.hpp"

#include <algorithm>
#include <map>

#include "prof-db/format/database.hpp"
#include "viewer-cli/model/frames.hpp"

namespace sonde::viewer {
namespace {

std::vector<double> start_up_by_process(const Experiment& experiment) {
  std::vector<double> seconds(experiment.run.processes.size());
  if (!experiment.time) return seconds;
  const CallTree& tree = experiment.tree;
  std::vector<double> by_profile(experiment.database->profile_count());
  tree.for_each_child(root_node, [&](Node entry) {
    tree.for_each_child(entry, [&](Node node) {
      if (placeholder_at(tree.site_at(node)) != schema::Placeholder::start_up) return;
      for (const std::size_t part : experiment.time->parts)
        experiment.add_by_profile(part, tree[node].context, by_profile);
    });
  });
  for (const Thread& thread : experiment.run.threads) {
    if (thread.process) seconds[*thread.process] += by_profile[index_of(thread.profile)];
  }
  return seconds;
}

}  // namespace

double wall_seconds_of(const Analysis& analysis) {
  const Settings& settings = analysis.settings();
  const std::vector<Process>& processes = analysis.run().processes;
  const std::vector<double> start_up = start_up_by_process(analysis.experiment());
  std::map<std::pair<std::uint32_t, std::int64_t>, double> lives;
  double longest = 0;
  for (std::size_t index = 0; index < processes.size(); ++index) {
    const Process& process = processes[index];
    if (!process.skipped && settings.ranks.contains(process.rank) && settings.processes.contains(index))
      longest =
          std::max(longest, lives[{process.rank, process.pid}] += start_up[index] + process.wall_seconds);
  }
  return longest;
}

}  // namespace sonde::viewer
