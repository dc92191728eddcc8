#include "viewer-cli/findings/changes.hpp"

#include <algorithm>
#include <cmath>

#include "viewer-cli/model/comparison.hpp"

namespace sonde::viewer {
namespace {

// Errors are worked out as for a normal distribution, which a few samples do not have. So a small change must
// also be many samples.
constexpr double least_share = 0.005, large_share = 0.02, many_samples = 30;

struct Tally {
  double before = 0, after = 0, variance = 0;
  double explained = 0;
  bool is_listed = false;
};

class ChangeFinder {
 public:
  explicit ChangeFinder(const Analysis& analysis)
      : comparison_(*analysis.experiment().comparison),
        tree_(analysis.tree()),
        activities_(analysis.activities()),
        before_(analysis.costs(before_metric)),
        after_(analysis.costs(after_metric)),
        variance_(analysis.costs(variance_metric)) {}

  std::vector<Change> find() {
    const std::vector<Tally> own = find_in_own_code();
    find_with_callees(own);
    std::ranges::stable_sort(changes_, std::greater(),
                             [](const Change& change) { return std::abs(change.amount()); });
    return std::move(changes_);
  }

 private:
  bool computes(Node node) const { return activities_[node] == Activity::computing; }

  bool matters(double before, double after, double variance) const {
    const double sample =
        std::max(comparison_.runs[before_metric].sample, comparison_.runs[after_metric].sample);
    const double total = std::abs(before_.total());
    return std::abs(after - before) >=
               std::clamp(many_samples * sample, least_share * total, large_share * total) &&
           comparison_.is_real(before, after, sampling_error(variance));
  }

  std::vector<Tally> find_in_own_code() {
    std::vector<Tally> tallies(tree_.sites.size());
    for (Node node = 1; node < tree_.size(); ++node) {
      if (!is_frame(tree_[node].kind) || !computes(node)) continue;
      Tally& tally = tallies[index_of(tree_[node].site)];
      tally.before += before_.exclusive[node];
      tally.after += after_.exclusive[node];
      tally.variance += variance_.exclusive[node];
    }
    for (std::size_t site = 1; site < tallies.size(); ++site) {
      Tally& tally = tallies[site];
      tally.is_listed = matters(tally.before, tally.after, tally.variance);
      if (tally.is_listed)
        changes_.push_back(
            {id_at<SiteId>(site), false, tally.before, tally.after, sampling_error(tally.variance)});
    }
    return tallies;
  }

  // A change that is spread thinly over many functions shows only in their caller: the deepest that has it.
  void find_with_callees(const std::vector<Tally>& own) {
    std::vector<double> explained(tree_.size());
    for (Node node = tree_.size() - 1; node > root_node; --node) {
      const TreeNode& here = tree_[node];
      const double before = before_.inclusive[node], after = after_.inclusive[node];
      if (is_frame(here.kind) && (!computes(node) || own[index_of(here.site)].is_listed))
        explained[node] += after_.exclusive[node] - before_.exclusive[node];
      const double rest = after - before - explained[node];
      if (here.kind == Kind::function && computes(node) && rest * (after - before) > 0 &&
          std::abs(rest) > std::abs(after - before) / 2 &&
          matters(before, before + rest, variance_.inclusive[node])) {
        changes_.push_back({here.site, true, before, after, sampling_error(variance_.inclusive[node])});
        explained[node] = after - before;
      }
      explained[here.parent] += explained[node];
    }
  }

  const Comparison& comparison_;
  const CallTree& tree_;
  const Activities& activities_;
  const Costs &before_, &after_, &variance_;
  std::vector<Change> changes_;
};

}  // namespace

std::vector<Change> find_changes(const Analysis& comparison) { return ChangeFinder(comparison).find(); }

Change change_in(const Analysis& comparison, const Extent& extent) {
  const Costs& variances = comparison.costs(variance_metric);
  return {.with_callees = true,
          .before = comparison.costs(before_metric).of(extent),
          .after = comparison.costs(after_metric).of(extent),
          .error = sampling_error(variances.of({extent.added}) + variances.of({extent.removed}))};
}

Change total_change(const Analysis& comparison) { return change_in(comparison, {{root_node}}); }

}  // namespace sonde::viewer
