#include <algorithm>
#include <map>
#include <queue>

#include "viewer-cli/model/comparison.hpp"
#include "viewer-cli/views/figures/figures.hpp"
#include "viewer-cli/views/outline.hpp"

namespace sonde::viewer {
namespace {

constexpr std::size_t most_flame_frames = 5000;
// Of the whole. Such a frame can still fill 1% of a brief stretch.
constexpr double least_flame_share = 1e-4;

FlameFigure::Function flame_function(const Outline& outline, const Row& row) {
  constexpr int longest_name = 120, longest_place = 80;
  if (row.kind == Kind::root) return {"all"};
  const Site& site = outline.analysis().tree().site(row.site);
  const Activity activity = outline.analysis().activities()[row.nodes.front()];
  const Tone tone = activity != Activity::computing ? layer_of(activity).tone
                    : is_own(site)                  ? Tone::computing
                    : is_label(site)                ? Tone::plain
                                                    : Tone::library;
  return {Line(fitted_name(outline.name(row), longest_name)).cut_to(longest_name).plain(),
          Line(site.location()).cut_to(longest_place).plain(), tone};
}

}  // namespace

FlameFigure flame_of(const Analysis& analysis, std::vector<std::size_t>* frame_of_node) {
  const auto* comparison = dynamic_cast<const Comparison*>(&analysis.experiment());
  FlameFigure figure{
      .metric = (comparison != nullptr ? comparison->runs[after_metric].measured() : analysis.metric()).name,
      .unit = analysis.metric().unit,
      .compares = comparison != nullptr};
  const auto costs_of = [&](const Row& row) {
    if (comparison == nullptr) return FlameFigure::Frame{.cost = row.costs[0].inclusive};
    const double before = row.costs[before_column].inclusive, after = row.costs[after_column].inclusive;
    return FlameFigure::Frame{
        .cost = after,
        .before = before,
        .has_changed = comparison->is_real(before, after, row.costs[error_column].inclusive)};
  };
  struct Candidate {
    Row* row;
    FlameFigure::Frame frame;

    double size() const { return std::max(frame.cost, frame.before); }
    bool operator<(const Candidate& other) const { return size() < other.size(); }
  };

  // The costliest frames come first, so the limit takes only the smallest.
  Outline outline(analysis, Shape::calls);
  std::priority_queue<Candidate> candidates;
  candidates.push({&outline.root(), costs_of(outline.root())});
  const double least = least_flame_share * candidates.top().size();
  std::map<std::pair<SiteId, Activity>, std::size_t> functions;
  std::vector<std::size_t> frames(analysis.tree().size());
  while (!candidates.empty() && figure.frames.size() < most_flame_frames) {
    auto [row, frame] = candidates.top();
    candidates.pop();
    const Activity activity = analysis.activities()[row->nodes.empty() ? root_node : row->nodes.front()];
    const auto [known, is_new] = functions.try_emplace({row->site, activity}, functions.size());
    if (is_new) figure.functions.push_back(flame_function(outline, *row));
    frame.function = known->second;
    for (const Node node : row->nodes) frames[node] = figure.frames.size();
    for (Row* child : outline.children(*row)) {
      Candidate next{child, costs_of(*child)};
      next.frame.parent = figure.frames.size();
      if (next.size() > least) candidates.push(next);
    }
    figure.frames.push_back(frame);
  }
  if (frame_of_node == nullptr) return figure;
  for (Node node = 1; node < analysis.tree().size(); ++node) {
    if (frames[node] == 0) frames[node] = frames[analysis.tree()[node].parent];
  }
  *frame_of_node = std::move(frames);
  return figure;
}

}  // namespace sonde::viewer
