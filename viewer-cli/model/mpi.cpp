#include "viewer-cli/model/mpi.hpp"

#include <algorithm>

#include "common/error.hpp"

namespace sonde::viewer {
namespace {

using SitesByCall = std::map<std::pair<CallSite, std::string_view>, MpiSite>;
using SitesByContext = std::map<std::int64_t, MpiSite*>;

void read_ranks(const Analysis& analysis, MpiProfile& mpi) {
  const SourceTable ranks(analysis, "mpi_ranks");
  const auto application_ns = ranks.counts("application_ns");
  for (const SourceTable::Row& row : ranks.rows()) {
    MpiRank& rank = mpi.ranks[row.thread->rank];
    rank.application_seconds = std::max(rank.application_seconds, application_ns[row] * seconds_per_ns);
    rank.thread = row.thread;
  }
}

// Adds each row to its site and to its rank.
SitesByContext read_calls(const Analysis& analysis, SitesByCall& sites, MpiProfile& mpi) {
  const CallSites places(analysis.tree());
  SitesByContext by_context;
  const SourceTable table(analysis, "mpi_calls");
  const auto context = table.counts("context"), calls = table.counts("calls"), ns = table.counts("ns"),
             min_ns = table.counts("min_ns"), max_ns = table.counts("max_ns"),
             out = table.counts("out_bytes"), in = table.counts("in_bytes"),
             stated = table.counts("stated_bytes"), min_stated = table.counts("min_stated"),
             max_stated = table.counts("max_stated");
  const auto call = table.texts("call"), kind = table.texts("kind");
  for (const SourceTable::Row& row : table.rows()) {
    MpiCalls made{.count = calls[row], .out_bytes = out[row], .in_bytes = in[row]};
    // A thread that only completed another's receives has made none of the calls.
    if (made.count > 0) {
      made.seconds = {ns[row] * seconds_per_ns, min_ns[row] * seconds_per_ns, max_ns[row] * seconds_per_ns};
      made.stated_bytes = {stated[row], min_stated[row], max_stated[row]};
    }
    const CallSite place = places[row.node];
    MpiSite& site = sites.try_emplace({place, call[row]}, MpiSite{call[row], kind[row], place}).first->second;
    site.total += made;
    site.by_rank[row.thread->rank] += made;
    by_context[context.column.integer(row.index)] = &site;
    if (site.kind == "file") made.out_bytes = made.in_bytes = 0;
    mpi.ranks[row.thread->rank].calls += made;
    mpi.ranks[row.thread->rank].thread = row.thread;
  }
  return by_context;
}

void read_sizes(const Analysis& analysis, const SitesByContext& by_context) {
  const SourceTable sizes(analysis, "mpi_sizes");
  const auto owner = sizes.counts("context"), up_to = sizes.counts("up_to"),
             messages = sizes.counts("messages"), bytes = sizes.counts("bytes");
  for (const SourceTable::Row& row : sizes.rows()) {
    if (const auto site = by_context.find(owner.column.integer(row.index)); site != by_context.end())
      site->second->sizes[up_to[row]] += {messages[row], bytes[row]};
  }
}

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  return *this = {sum + other.sum, std::min(min, other.min), std::max(max, other.max)};
}

MpiCalls& MpiCalls::operator+=(const MpiCalls& other) {
  count += other.count;
  seconds += other.seconds;
  out_bytes += other.out_bytes;
  in_bytes += other.in_bytes;
  stated_bytes += other.stated_bytes;
  return *this;
}

Messages& Messages::operator+=(const Messages& other) {
  return *this = {count + other.count, bytes + other.bytes};
}

bool has_mpi(const Experiment& experiment) {
  return has_rows(experiment, "mpi_ranks") || has_rows(experiment, "mpi_calls");
}

MpiProfile read_mpi(const Analysis& analysis) {
  if (!has_mpi(analysis.experiment())) {
    throw Error(
        "no MPI calls were recorded; that takes -e MPI, and a program that uses MPI as a shared library");
  }
  MpiProfile mpi;
  SitesByCall sites;
  read_ranks(analysis, mpi);
  const SitesByContext by_context = read_calls(analysis, sites, mpi);
  read_sizes(analysis, by_context);
  for (auto& [key, site] : sites) mpi.sites.push_back(std::move(site));
  std::ranges::stable_sort(mpi.sites, std::greater(),
                           [](const MpiSite& site) { return site.total.seconds.sum; });
  return mpi;
}

Traffic read_traffic(const Analysis& analysis) {
  const SourceTable table(analysis, "mpi_traffic");
  const auto from = table.counts("from"), to = table.counts("to"), messages = table.counts("messages"),
             bytes = table.counts("bytes");
  const auto rank = [](double number) {
    return static_cast<std::uint32_t>(std::min<double>(number, INT32_MAX));
  };
  Traffic traffic;
  for (const SourceTable::Row& row : table.rows())
    traffic[{rank(from[row]), rank(to[row])}] += {messages[row], bytes[row]};
  return traffic;
}

}  // namespace sonde::viewer
