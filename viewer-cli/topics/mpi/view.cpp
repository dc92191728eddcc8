#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/topics/mpi/topic.hpp"
#include "viewer-cli/views/site_table.hpp"

namespace sonde::viewer {
namespace {

constexpr int bar_width = 12;

// In this order, point-to-point comes first.
using SizesByKind = std::map<std::string_view, MessageSizes, std::greater<>>;

// Over all ranks, with those that never made the call as 0.
Tally seconds_over_ranks(const MpiSite& site, std::size_t rank_count) {
  Tally tally;
  if (site.by_rank.size() < rank_count) tally.min = 0;
  for (const auto& [rank, calls] : site.by_rank)
    tally += {calls.seconds.sum, calls.seconds.sum, calls.seconds.sum};
  return tally;
}

// Of many ranks, a plot of all and a table of the extremes.
void report_rank_times(const MpiProfile& mpi, const ViewOptions& options, Report& report) {
  constexpr std::size_t few_ranks = 16, extremes = 8;
  std::vector<std::uint32_t> ranks;
  std::vector<double> times;
  for (const auto& [number, rank] : mpi.ranks) {
    ranks.push_back(number);
    times.push_back(rank.seconds);
  }
  if (!ranks.empty()) report.heading("Time in MPI, by rank");
  const std::size_t shown = options.most_rows(report.usual(ranks.size() > few_ranks ? extremes : few_ranks));
  if (shown < ranks.size()) {
    const Plot plot{"", times, Unit::seconds, fmt::format("rank {}", ranks.front()),
                    fmt::format("rank {}", ranks.back())};
    report.plots({&plot, 1}, 8);
    report.line(Line("  The ranks with the most and the least:", Style::faint));
    std::ranges::stable_sort(ranks, std::greater(),
                             [&](std::uint32_t rank) { return mpi.ranks.at(rank).seconds; });
    const auto least = ranks.end() - static_cast<std::ptrdiff_t>(shown / 2);
    std::rotate(ranks.begin() + static_cast<std::ptrdiff_t>((shown + 1) / 2), least, ranks.end());
  }
  const TableColumns columns{{"rank", Type::number},         {"application_seconds", Type::seconds},
                             {"seconds", Type::seconds},     {"share", Type::share},
                             {"calls", Type::count},         {"sent_bytes", Type::bytes},
                             {"received_bytes", Type::bytes}};
  const auto describe = [&](std::uint32_t number) {
    const MpiRank& rank = mpi.ranks.at(number);
    const MpiCalls& calls = rank.calls;
    return Values{number,        rank.application_seconds,
                  rank.seconds,  share_of(rank.seconds, rank.application_seconds),
                  calls.count,   calls.out_bytes,
                  calls.in_bytes};
  };
  report.table({"ranks", columns, rows_of(ranks, shown, describe)},
               {.columns = {{"rank", "rank"},
                            {"wall", "application_seconds", Show::nonzero},
                            {"in MPI", "seconds"},
                            {"", "share"},
                            {"", "share", Show::bar, bar_width, Style::mpi},
                            {"calls", "calls", Show::in_full},
                            {"sent", "sent_bytes", Show::nonzero},
                            {"received", "received_bytes", Show::nonzero}}});
}

void report_sites(const CallTree& tree, const MpiProfile& mpi, const ViewOptions& options, Report& report) {
  constexpr int wide_page = 110;
  const TableColumns columns = with_site({"call",
                                          "kind",
                                          {"calls", Type::count},
                                          {"seconds", Type::seconds},
                                          {"min_rank_seconds", Type::seconds},
                                          {"max_rank_seconds", Type::seconds},
                                          {"min_call_seconds", Type::seconds},
                                          {"max_call_seconds", Type::seconds},
                                          {"out_bytes", Type::bytes},
                                          {"in_bytes", Type::bytes},
                                          derived("mean_rank_seconds", Type::seconds),
                                          derived("short_call")});
  const auto describe = [&](const MpiSite& site) {
    const Tally times = seconds_over_ranks(site, mpi.ranks.size());
    const MpiCalls& all = site.total;
    return with_site({site.name(), site.kind, all.count, times.sum, times.min, times.max, all.seconds.min,
                      all.seconds.max, all.out_bytes, all.in_bytes,
                      times.sum / static_cast<double>(mpi.ranks.size()), Line(site.call, Style::mpi)},
                     tree, site.site);
  };
  Layout layout{"Call sites: time on a rank, and the calls and bytes of all ranks",
                {{"min", "min_rank_seconds"},
                 {"mean", "mean_rank_seconds"},
                 {"max", "max_rank_seconds"},
                 {"calls", "calls", Show::in_full},
                 {"out", "out_bytes", Show::nonzero},
                 {"in", "in_bytes", Show::nonzero},
                 {"call", "short_call"},
                 {"from", "site"}}};
  if (report.width() < wide_page) layout.columns.erase(layout.columns.begin());
  report.table({"sites", columns, rows_of(mpi.sites, options.most_rows(report.usual(15)), describe)}, layout);
}

Table sizes_table(const SizesByKind& kinds) {
  const auto make = [kinds](const AddRow& add) {
    for (const auto& [kind, sizes] : kinds) {
      Messages all;
      for (const auto& [up_to, messages] : sizes) all += messages;
      for (const auto& [up_to, messages] : sizes)
        add({kind, up_to, messages.count, messages.bytes, share_of(messages.count, all.count),
             share_of(messages.bytes, all.bytes)});
    }
  };
  return {"sizes",
          {"kind",
           {"up_to_bytes", Type::bytes},
           {"messages", Type::count},
           {"bytes", Type::bytes},
           derived("share_of_messages", Type::share),
           derived("share_of_bytes", Type::share)},
          {make}};
}

void report_sizes(const MpiProfile& mpi, Report& report) {
  SizesByKind kinds;
  for (const MpiSite& site : mpi.sites) {
    for (const auto& [up_to, messages] : site.sizes) kinds[site.kind][up_to] += messages;
  }
  report.publish(sizes_table(kinds));
  for (const auto& [kind, sizes] : kinds) {
    const bool is_collective = kind == schema::mpi::kinds::collective;
    report.show(sizes_table({{kind, sizes}}),
                {is_collective                           ? "What a rank gives to a collective"
                 : kind == schema::mpi::kinds::one_sided ? "Sizes of one-sided transfers"
                                                         : "Sizes of messages",
                 {{"up to", "up_to_bytes"},
                  {is_collective ? "calls" : "messages", "messages", Show::in_full},
                  {"", "share_of_messages", Show::bar, bar_width, Style::bar},
                  {"bytes", "bytes", Show::nonzero},
                  {"", "share_of_bytes", Show::bar, bar_width, Style::bar}}});
  }
}

}  // namespace

void report_mpi(const Analysis& analysis, const ViewOptions& options, Report& report) {
  const MpiProfile mpi = read_mpi(analysis);
  if (mpi.ranks.empty()) report.line(Line("The chosen threads made no MPI calls."));
  report_rank_times(mpi, options, report);
  report_sites(analysis.tree(), mpi, options, report);
  report_sizes(mpi, report);
  report_traffic(read_traffic(analysis), mpi.ranks.empty() ? 0 : mpi.ranks.rbegin()->first + 1, report);
}

}  // namespace sonde::viewer
