#include "viewer-cli/model/traces.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "common/error.hpp"
#include "prof-db/format/database.hpp"

namespace sonde::viewer {
namespace {

double seconds_between(std::uint64_t from_ns, std::uint64_t to_ns) {
  return static_cast<double>(static_cast<std::int64_t>(to_ns - from_ns)) * 1e-9;
}

}  // namespace

Traces::Traces(const Analysis& analysis) : analysis_(analysis) {
  if (!analysis.experiment().has_trace())
    throw Error("this database has no trace; record one with `sonde run -t`");
  const database::Database& database = *analysis.experiment().database;
  for (const Thread* thread : analysis.threads()) {
    if (database.trace(thread->profile).size() > 0) lanes_.push_back(thread);
  }
  if (lanes_.empty()) throw Error("none of the chosen ranks and threads has a trace");
  duration_ = std::max(seconds_between(database.trace_begin_ns(), database.trace_end_ns()), 1e-9);
  const CallTree& tree = analysis.tree();
  depths_.assign(tree.size(), -1);
  for (Node node = 1; node < tree.size(); ++node) {
    depths_[node] = depths_[tree[node].parent] + (is_frame(tree[node].kind) ? 1 : 0);
    deepest_ = std::max(deepest_, depths_[node]);
  }
}

std::vector<Node> Traces::probe(std::size_t lane, double from, double to, std::size_t count) const {
  const database::Database& database = *analysis_.experiment().database;
  const database::Trace trace = database.trace(lanes_[lane]->profile);
  std::vector<Node> nodes(count);
  for (std::size_t index = 0; index < count; ++index) {
    const double time = from + (to - from) * (static_cast<double>(index) + 0.5) / static_cast<double>(count);
    if (time < 0 || time > duration_) continue;
    const std::size_t points =
        trace.count_until(database.trace_begin_ns() + static_cast<std::uint64_t>(time * 1e9));
    // The last point only ends the one before it.
    if (points > 0 && points < trace.size()) nodes[index] = analysis_.node_of(trace[points - 1].context);
  }
  return nodes;
}

std::vector<Node> Traces::beginnings(std::size_t lane, double from, double to, std::size_t count) const {
  const database::Database& database = *analysis_.experiment().database;
  const database::Trace trace = database.trace(lanes_[lane]->profile);
  std::vector<Node> nodes(count);
  std::size_t first =
      from > 0 ? trace.count_until(database.trace_begin_ns() + static_cast<std::uint64_t>(from * 1e9)) : 0;
  for (std::size_t index = 0; index < count; ++index) {
    const double time = from + (to - from) * static_cast<double>(index + 1) / static_cast<double>(count);
    const std::size_t end =
        trace.count_until(database.trace_begin_ns() + static_cast<std::uint64_t>(time * 1e9));
    // Two points in a row are seldom both idle.
    const std::size_t middle = first + (end - first) / 2;
    for (std::size_t point = std::max(middle, first + 1) - 1; point <= middle && point < end; ++point) {
      if (nodes[index] == root_node) nodes[index] = analysis_.node_of(trace[point].context);
    }
    first = end;
  }
  return nodes;
}

void Traces::for_each_stretch(std::size_t lane,
                              const std::function<void(double, double, Node)>& visit) const {
  const database::Database& database = *analysis_.experiment().database;
  const database::Trace trace = database.trace(lanes_[lane]->profile);
  const auto time_of = [&](std::size_t point) {
    return seconds_between(database.trace_begin_ns(), trace[point].time_ns);
  };
  double start = time_of(0);
  for (std::size_t point = 1; point < trace.size(); ++point) {
    const double end = std::max(time_of(point), start);
    if (end > start) visit(start, end, analysis_.node_of(trace[point - 1].context));
    start = end;
  }
}

Node Traces::frame_at(Node node, int depth) const {
  const CallTree& tree = analysis_.tree();
  Node frame = tree[node].frame;
  // A GPU's operation shows at every depth: the host's path to it is long, and mostly the same.
  if (tree.site_at(frame).name.starts_with("<gpu ") ||
      tree.site_at(tree.caller(frame)).name == "<gpu kernel>")
    return frame;
  while (depths_[frame] > depth) frame = tree.caller(frame);
  return frame;
}

int Traces::telling_depth() const {
  constexpr std::size_t most_lanes = 16, probes = 100, most_depths = 200;
  const CallTree& tree = analysis_.tree();
  const Activities& activities = analysis_.activities();
  std::vector<std::vector<Node>> stacks;
  std::size_t depths = 1;
  for (std::size_t lane = 0; lane < lanes_.size(); lane += 1 + lanes_.size() / most_lanes) {
    std::vector<Node> nodes = probe(lane, 0, duration_, probes);
    if (std::ranges::count(nodes, root_node) == std::ssize(nodes))
      nodes = beginnings(lane, 0, duration_, probes);
    for (const Node node : nodes) {
      std::vector<Node> stack = tree.stack(node);
      // The insides of MPI and of the C library have much variety and little to tell.
      while (stack.size() > 1 && (is_system(tree.site_at(stack[stack.size() - 2])) ||
                                  activities[stack[stack.size() - 2]] == Activity::in_mpi))
        stack.pop_back();
      depths = std::clamp(stack.size(), depths, most_depths);
      if (!stack.empty()) stacks.push_back(std::move(stack));
    }
  }
  std::vector<double> entropies(depths);
  for (std::size_t depth = 0; depth < depths; ++depth) {
    std::map<SiteId, double> shares;
    for (const std::vector<Node>& stack : stacks)
      shares[tree[stack[std::min(depth, stack.size() - 1)]].site] += 1 / static_cast<double>(stacks.size());
    for (const auto& [site, share] : shares) entropies[depth] -= share * std::log2(share);
  }
  // More than a handful of functions cannot be told apart by colour anyway.
  const double enough = std::min(0.7 * std::ranges::max(entropies), 2.5);
  if (enough < 1e-6) return static_cast<int>(depths) - 1;
  return static_cast<int>(std::ranges::find_if(entropies, [&](double entropy) { return entropy >= enough; }) -
                          entropies.begin());
}

}  // namespace sonde::viewer
