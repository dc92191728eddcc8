// Threads that wait for a lock, charged to the code that holds it.

#include <fmt/format.h>

#include <algorithm>

#include "common/schema/openmp.hpp"
#include "viewer-cli/topics/system/model.hpp"
#include "viewer-cli/topics/system/topic.hpp"

namespace sonde::viewer {
namespace {

constexpr FindingKind lock_contention{.name = "lock_contention",
                                      .explains = {Symptom::idle_threads},
                                      .replaces = {Symptom::hot_code, Symptom::blocked_time},
                                      .most = 2};

constexpr double least_lock_share = 0.05;  // of the elapsed time

Finding finding_of(const Evidence& evidence, const LockWaits& locks, const LockWaits::Holder& holder,
                   double saving) {
  std::vector<NodeTime> lost = timed(evidence, locks.calls.added);
  lost.insert(lost.end(), holder.parts.begin(), holder.parts.end());
  const CallTree& tree = evidence.analysis.tree();
  const bool is_openmp = tree.site_at(holder.example).name == schema::openmp::lock_wait_frame;
  Finding finding{.kind = lock_contention,
                  .seconds = saving,
                  .headline = "Threads wait for a lock that is held in " + holder.site.text(tree),
                  .detail = fmt::format("They wait for {} in all", seconds(holder.awaited)),
                  .site = holder.site.best(tree),
                  .function = holder.site.function,
                  .absorbs = hot_sites_of(evidence, lost)};
  const std::string work = holder.work.function != holder.site.function ? holder.work.text(tree) : "";
  if (holder.held > 0) {
    finding.detail += fmt::format(", most in {}. It is held here for {}{}",
                                  evidence.analysis.frames().call_site(holder.example).text(tree),
                                  seconds(holder.held), work.empty() ? "" : ", most of it in " + work);
    finding.absorbs.push_back(holder.work.best(tree));
  }
  finding.detail += ".";
  finding.remedy = is_openmp
                       ? "Do the work before the critical section and only store its result there, or use "
                         "a reduction clause."
                       : "Do the work before taking the lock and only store its result under it, or give "
                         "each thread data of its own.";
  return finding;
}

}  // namespace

void find_lock_contention(const Evidence& evidence, std::vector<Finding>& findings) {
  if (!evidence.analysis.experiment().time || evidence.ranks.size() == evidence.analysis.threads().size())
    return;
  const LockWaits locks = read_lock_waits(evidence.analysis);
  const double least = least_worth_telling(evidence, least_lock_share);
  if (locks.seconds < least) return;
  const double saving = saving_without_waits(evidence, locks.calls, locks.holds);
  for (const LockWaits::Holder& holder : locks.holders) {
    const double part = saving * holder.awaited / locks.seconds;
    if (part < least) break;
    findings.push_back(finding_of(evidence, locks, holder, part));
  }
}

}  // namespace sonde::viewer
