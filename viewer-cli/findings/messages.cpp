// Where ranks wait in MPI, and floods of small messages. Both need -e MPI.
#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/findings/evidence.hpp"
#include "viewer-cli/model/mpi.hpp"

namespace sonde::viewer {
namespace {

constexpr double least_share = 0.05;
constexpr std::size_t most_of_a_kind = 3;

struct Job {
  const CallTree& tree;
  MpiProfile mpi;
  double ranks = 0;
  double wall = 0;  // of the longest rank
};

void add_largest(std::vector<Finding> found, std::vector<Finding>& findings) {
  std::ranges::stable_sort(found, std::greater(), &Finding::seconds);
  found.resize(std::min(found.size(), most_of_a_kind));
  findings.insert(findings.end(), found.begin(), found.end());
}

// A call needs at least as long as the fastest one of its site took. For a wait that says nothing, since a
// poll takes as long whether or not it finds something.
double waiting_seconds(const MpiSite& site) {
  const MpiCalls& calls = site.total;
  if (calls.count == 0 || site.kind == "file" || site.kind == "communicator") return 0;
  return calls.seconds.sum - (site.kind == "wait" ? 0 : calls.count * calls.seconds.min);
}

Finding waiting_at(const Job& job, const MpiSite& site) {
  const auto time_of = [](const auto& rank) { return rank.second.seconds.sum; };
  const auto [least, most] = std::ranges::minmax_element(site.by_rank, {}, time_of);
  const double mean = site.total.seconds.sum / static_cast<double>(site.by_rank.size());
  Finding finding{
      .kind = "mpi_wait",
      .seconds = waiting_seconds(site) / job.ranks,
      .headline = fmt::format("Ranks wait in {} in {}", site.name(), site.site.text(job.tree)),
      .detail = fmt::format("Rank {} spends longest there: {} in {}.", most->first, seconds(time_of(*most)),
                            counted(static_cast<std::uint64_t>(most->second.count), "call")),
      .site = site.site.best(job.tree),
      .function = site.site.function};
  if (site.kind == "collective" && time_of(*least) < mean / 2) {
    finding.ranks = {least->first};
    finding.detail += fmt::format(" The others wait for rank {}, which spends only {}.", least->first,
                                  seconds(time_of(*least)));
  }
  return finding;
}

void find_waits(const Job& job, std::vector<Finding>& findings) {
  double imbalance = 0;
  for (const Finding& finding : findings) {
    if (finding.kind == "imbalance") imbalance = std::max(imbalance, finding.seconds);
  }
  std::vector<Finding> found;
  for (const MpiSite& site : job.mpi.sites) {
    if (job.ranks < 2 || waiting_seconds(site) / job.ranks <= least_share * job.wall) continue;
    Finding& finding = found.emplace_back(waiting_at(job, site));
    // The cause is listed before its symptom.
    if (imbalance >= finding.seconds / 2) {
      finding.seconds = std::min(finding.seconds, imbalance);
      finding.detail += " The load imbalance is the likely cause.";
    }
  }
  // These say where the time in MPI goes more exactly than samples do.
  if (!found.empty())
    std::erase_if(findings, [](const Finding& finding) { return finding.kind == "communication"; });
  add_largest(std::move(found), findings);
}

void find_floods(const Job& job, std::vector<Finding>& findings) {
  constexpr double small_bytes = 1024;
  constexpr double least_messages = 5000;
  constexpr double usual_latency = 1e-6;
  std::vector<Finding> found;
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
    for (const auto& [rank, calls] : site.by_rank)
      in_mpi += job.mpi.ranks.at(rank).calls.seconds.sum / senders;
    const double saving = std::min(count * usual_latency, in_mpi);
    if (saving < least_share / 2 * job.wall) continue;
    found.push_back(
        {.kind = "small_messages",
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
  add_largest(std::move(found), findings);
}

}  // namespace

void find_mpi_problems(const Evidence& evidence, std::vector<Finding>& findings) {
  if (!has_mpi(evidence.analysis.experiment())) return;
  Job job{evidence.analysis.tree(), read_mpi(evidence.analysis)};
  job.ranks = static_cast<double>(job.mpi.ranks.size());
  for (const auto& [number, rank] : job.mpi.ranks)
    job.wall = std::max({job.wall, rank.application_seconds, rank.calls.seconds.sum});
  find_waits(job, findings);
  find_floods(job, findings);
}

}  // namespace sonde::viewer
