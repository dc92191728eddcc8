// What the critical path means for the findings that were made without it. Code off the path gains nothing
// from being faster, and a delay that is evened out cannot be saved a second time.

#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/findings/blame.hpp"
#include "viewer-cli/topics/mpi/replayed.hpp"
#include "viewer-cli/topics/mpi/topic.hpp"

namespace sonde::viewer {
namespace {

constexpr double noticeable = 0.2;  // the least difference between the path's time and the mean, as a share
constexpr double mostly_delay = 0.4;
constexpr double least_share_for_totals = 0.04;  // of the run

// Where ranks lacked cores the path follows the scheduler, and may hide an imbalance that CPU time shows.
// This is the most that it can hide.
double hidden_imbalance(const Evidence& evidence) {
  constexpr double least_ready_share = 0.03;
  const Analysis& analysis = evidence.analysis;
  const std::optional<TimeMetrics>& time = analysis.experiment().time;
  const Extent work = analysis.activities().part(analysis.tree().whole(), Activity::computing);
  const auto ranks = static_cast<double>(evidence.ranks.size());
  if (!time || analysis.costs((*time)[schema::TimePart::ready]).of(work) <
                   least_ready_share * evidence.elapsed * ranks)
    return 0;
  double most = 0, mean = 0;
  for (const RankTimes& rank : evidence.ranks) {
    most = std::max(most, rank.busiest);
    mean += rank.busiest / ranks;
  }
  return most - mean;
}

// Returns whether anything is left of it.
bool credit(const Evidence& evidence, const Replayed& replayed, bool delays_are_told, Finding& finding) {
  const Analysis& analysis = evidence.analysis;
  const Extent extent{outermost_nodes(analysis.tree(), finding.site)};
  const double on_path = analysis.costs(replayed.path->metric).of(extent);
  const double mean = analysis.costs(replayed.path->balanced_metric).of(extent), delay = on_path - mean;
  const double sampled = mean * static_cast<double>(replayed.useful.size()) * replayed.share;
  if (sampled < evidence.least_proven()) return true;
  if (on_path < (1 - noticeable) * mean) {
    finding.seconds = std::min(finding.seconds * on_path / mean, on_path);
    finding.detail += fmt::format(" Only {} of it is on the critical path.", seconds(on_path));
  } else if (delays_are_told && delay > noticeable * on_path) {
    if (finding.kind.symptom == Symptom::blocked_time && delay > mostly_delay * on_path) return false;
    if (finding.seconds > mean && finding.kind.has_saving) {
      finding.seconds = mean;
      finding.detail += " The saving is for what is left once it is evened out over the ranks.";
    }
  }
  return true;
}

}  // namespace

void credit_critical_path(const Evidence& evidence, std::vector<Finding>& findings) {
  const std::optional<Replayed> replayed = read_replay(evidence.analysis);
  if (!replayed || !replayed->path || replayed->is_of_gpus) return;
  const bool delays_are_told = std::ranges::any_of(
      findings, [](const Finding& finding) { return finding.kind.symptom == Symptom::late_ranks; });
  double left_for_totals = delays_are_told ? 0 : hidden_imbalance(evidence);
  std::vector<Finding> kept;
  for (Finding& finding : findings) {
    const FindingKind& kind = finding.kind;
    if (kind.symptom == Symptom::wait_in_mpi_call) continue;
    if (kind.symptom == Symptom::uneven_totals) {
      finding.seconds = std::min(finding.seconds, left_for_totals);
      if (finding.seconds < least_share_for_totals * evidence.elapsed) continue;
      left_for_totals -= finding.seconds;
    }
    if (!kind.is_about_code() || finding.site == SiteId::root ||
        credit(evidence, *replayed, delays_are_told, finding))
      kept.push_back(std::move(finding));
  }
  findings = std::move(kept);
}

}  // namespace sonde::viewer
