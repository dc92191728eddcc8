// Floods of small messages, and where ranks wait in MPI, for want of a replay that tells why.
#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/topics/mpi/topic.hpp"

namespace sonde::viewer {
namespace {

constexpr std::size_t most_of_a_kind = 3;
constexpr FindingKind mpi_wait{.name = "mpi_wait",
                               .symptom = Symptom::wait_in_mpi_call,
                               .replaces = {Symptom::time_in_mpi},
                               .most = most_of_a_kind};
constexpr FindingKind small_messages{
    .name = "small_messages", .explains = {Symptom::time_in_mpi}, .most = most_of_a_kind};

constexpr double least_flood_share = 0.05;  // of the longest rank's time

struct Job {
  const CallTree& tree;
  const MpiProfile& mpi;
  double ranks = 0;
  double wall = 0;  // of the longest rank
};

// A call needs at least as long as the fastest one of its site took. For a wait that says nothing, since a
// poll takes as long whether or not it finds something.
double waiting_seconds(const Job& job, const MpiSite& site) {
  const MpiCalls& calls = site.total;
  if (calls.count == 0 || site.kind == schema::mpi::kinds::file ||
      site.kind == schema::mpi::kinds::communicator)
    return 0;
  const double needed = site.kind == schema::mpi::kinds::wait ? 0 : calls.seconds.min;
  double sum = 0;
  for (const auto& [rank, made] : site.by_rank)
    sum += job.mpi.ranks.at(rank).elapsed_part(made.seconds.sum - made.count * needed);
  return sum;
}

// What a cause explains is its evidence, and cannot be saved again.
bool less_its_causes(Finding& wait, const Causes& causes) {
  wait.seconds -= causes.sum;
  return wait.seconds > causes.sum;
}

Finding waiting_at(const Job& job, const MpiSite& site) {
  const auto time_of = [](const auto& rank) { return rank.second.seconds.sum; };
  const auto [least, most] = std::ranges::minmax_element(site.by_rank, {}, time_of);
  const double mean = site.total.seconds.sum / static_cast<double>(site.by_rank.size());
  Finding finding{
      .kind = mpi_wait,
      .seconds = waiting_seconds(job, site) / job.ranks,
      .headline = fmt::format("Ranks wait in {} in {}", site.name(), site.site.text(job.tree)),
      .detail = fmt::format("Rank {} spends longest there: {} in {}.", most->first, seconds(time_of(*most)),
                            counted(static_cast<std::uint64_t>(most->second.count), "call")),
      .site = site.site.best(job.tree),
      .function = site.site.function,
      .remainder = less_its_causes};
  if (site.kind == schema::mpi::kinds::collective && time_of(*least) < mean / 2) {
    finding.ranks = {least->first};
    finding.detail += fmt::format(" The others wait for rank {}, which spends only {}.", least->first,
                                  seconds(time_of(*least)));
  }
  return finding;
}

void find_waits(const Job& job, std::vector<Finding>& findings) {
  for (const MpiSite& site : job.mpi.sites) {
    if (job.ranks > 1 && waiting_seconds(job, site) / job.ranks > least_flood_share * job.wall)
      findings.push_back(waiting_at(job, site));
  }
}

void find_floods(const Job& job, std::vector<Finding>& findings) {
  constexpr double small_bytes = 1024;
  constexpr double least_messages = 5000;
  constexpr double usual_latency = 1e-6;
  for (const MpiSite& site : job.mpi.sites) {
    Messages small;
    for (const auto& [up_to, messages] : site.sizes) {
      if (up_to <= small_bytes) small += messages;
    }
    const auto senders = static_cast<double>(site.by_rank.size());
    const double count = small.count / senders;
    if (count < least_messages) continue;
    // A non-blocking call returns before the message has cost what it will.
    double in_mpi = 0;
    for (const auto& [rank, calls] : site.by_rank) in_mpi += job.mpi.ranks.at(rank).seconds / senders;
    const double saving = std::min(count * usual_latency, in_mpi);
    if (saving < least_flood_share / 2 * job.wall) continue;
    findings.push_back(
        {.kind = small_messages,
         .seconds = saving,
         .headline =
             fmt::format("A flood of small messages from {} in {}", site.name(), site.site.text(job.tree)),
         .detail = fmt::format(
             "A rank sends {} of {} on average there. The saving is for combining them, at {} each.",
             counted(static_cast<std::uint64_t>(count), "message"),
             quantity(small.bytes / small.count, Unit::bytes), seconds(saving / count)),
         .site = site.site.best(job.tree),
         .function = site.site.function});
  }
}

}  // namespace

void find_mpi_problems(const Evidence& evidence, std::vector<Finding>& findings) {
  if (has_mpi(evidence.analysis.experiment()))
    judge_mpi_calls(evidence.analysis.tree(), read_mpi(evidence.analysis), findings);
}

void judge_mpi_calls(const CallTree& tree, const MpiProfile& mpi, std::vector<Finding>& findings) {
  Job job{tree, mpi};
  job.ranks = static_cast<double>(job.mpi.ranks.size());
  for (const auto& [number, rank] : job.mpi.ranks)
    job.wall = std::max({job.wall, rank.application_seconds, rank.seconds});
  find_waits(job, findings);
  find_floods(job, findings);
}

}  // namespace sonde::viewer
