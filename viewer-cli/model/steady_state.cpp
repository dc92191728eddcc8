#include "viewer-cli/model/steady_state.hpp"

#include <algorithm>

#include "viewer-cli/model/interpreter.hpp"

namespace sonde::viewer {
namespace {

constexpr std::size_t stage_columns = 400;
constexpr double least_share_of_stage = 0.01;  // of the main threads' time
constexpr double least_sightings_of_steady_state = 25;
// The steady state is at least this long beside the longest stage. Less would take a final output for it.
constexpr double least_beside_longest = 0.2;
constexpr std::ptrdiff_t most_stages_of_like_length = 2;  // before it

// Of the main threads, at a node and below it.
struct Presence {
  Stretch seen{Stretch().to, 0};
  double seconds = 0;
  double waiting = 0;   // blocked, as in writing results
  double starting = 0;  // in what only start-up does

  void add(const Presence& other) {
    *this = {{std::min(seen.from, other.seen.from), std::max(seen.to, other.seen.to)},
             seconds + other.seconds,
             waiting + other.waiting,
             starting + other.starting};
  }
};

struct Stage : Presence {
  std::vector<Node> nodes;  // that take turns in it

  bool repeats() const { return nodes.size() > 1; }
};

bool is_start_up(const Site& site) {
  return imports(site) || (is_mpi(site) && site.name.find("MPI_Init") != std::string_view::npos);
}

std::vector<Presence> presence_by_node(const CallTree& tree, const History& history, Stretch stretch) {
  std::vector<Presence> nodes(tree.size());
  std::vector<bool> begins(tree.sites.size()), starts(tree.size());
  for (std::size_t site = 0; site < begins.size(); ++site) begins[site] = is_start_up(tree.sites[site]);
  for (Node node = 1; node < tree.size(); ++node)
    starts[node] = starts[tree[node].parent] || begins[index_of(tree[node].site)];
  const double width = stretch.length() / stage_columns;
  history.for_each_piece(stretch, stage_columns, [&](const History::Piece& piece) {
    if (piece.thread->number != 0) return;
    const double from = stretch.from + static_cast<double>(piece.column) * width;
    nodes[piece.node].add({{from, from + width},
                           piece.seconds,
                           piece.activity == Activity::blocked ? piece.seconds : 0,
                           starts[piece.node] ? piece.seconds : 0});
  });
  for (Node node = tree.size(); node-- > 1;) nodes[tree[node].parent].add(nodes[node]);
  return nodes;
}

// A node's children, in order of time. Ranks are not quite in step, so stages may overlap a little.
std::vector<Stage> stages_in(const CallTree& tree, const std::vector<Presence>& presence, Node parent) {
  constexpr double overlap_of_turns = 0.5;  // of the shorter one
  std::vector<Node> children;
  tree.for_each_child(parent, [&](Node child) {
    if (presence[child].seconds > least_share_of_stage * presence[root_node].seconds)
      children.push_back(child);
  });
  std::ranges::stable_sort(children, {}, [&](Node child) { return presence[child].seen.from; });
  std::vector<Stage> stages;
  for (const Node child : children) {
    const Stretch seen = presence[child].seen;
    if (stages.empty() || seen.within(stages.back().seen).length() <=
                              overlap_of_turns * std::min(seen.length(), stages.back().seen.length()))
      stages.emplace_back();
    stages.back().add(presence[child]);
    stages.back().nodes.push_back(child);
  }
  return stages;
}

// A stage of one node gives way to the stages inside it, if they make up most of it.
std::vector<Stage> innermost_stages(const CallTree& tree, const std::vector<Presence>& presence) {
  constexpr double most = 0.8;
  std::vector<Stage> stages, pending{{presence[root_node], {root_node}}};
  while (!pending.empty()) {
    const Stage stage = std::move(pending.back());
    pending.pop_back();
    // A node that is far longer than what takes turns with it may still hold several stages.
    const Node main =
        *std::ranges::max_element(stage.nodes, {}, [&](Node node) { return presence[node].seconds; });
    const std::vector<Stage> inner = stages_in(tree, presence, main);
    double covered = 0;
    for (const Stage& part : inner) covered += part.seconds;
    if (covered > most * stage.seconds) {
      pending.insert(pending.end(), inner.rbegin(), inner.rend());
    } else {
      stages.push_back(stage);
    }
  }
  return stages;
}

}  // namespace

std::optional<Stretch> steady_state(const Analysis& analysis, const History& history) {
  const CallTree& tree = analysis.tree();
  const std::vector<Presence> presence = presence_by_node(tree, history, history.chosen());
  if (presence[root_node].seconds <= 0) return std::nullopt;
  std::vector<Stage> stages = innermost_stages(tree, presence);
  std::erase_if(stages, [](const Stage& stage) { return stage.starting > stage.seconds / 2; });
  if (stages.empty()) return std::nullopt;
  const auto length = [](const Stage& stage) { return stage.seen.length(); };
  const double longest = length(*std::ranges::max_element(stages, {}, length));
  const auto steady = std::find_if(stages.rbegin(), stages.rend(), [&](const Stage& stage) {
    return length(stage) == longest || (length(stage) >= least_beside_longest * longest && stage.repeats() &&
                                        stage.waiting < stage.seconds / 2);
  });
  const auto is_alike = [&](const Stage& stage) { return length(stage) >= length(*steady) / 2; };
  if (length(*steady) < least_sightings_of_steady_state * history.resolution() ||
      std::count_if(steady + 1, stages.rend(), is_alike) > most_stages_of_like_length ||
      history.chosen().to - steady->seen.to > length(*steady))
    return std::nullopt;
  return steady->seen;
}

}  // namespace sonde::viewer
