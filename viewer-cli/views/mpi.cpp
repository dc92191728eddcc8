#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/text/plot.hpp"
#include "viewer-cli/views/intercepted.hpp"
#include "viewer-cli/views/site_table.hpp"

namespace sonde::viewer {
namespace {

constexpr int bar_width = 12;

double share_in_mpi(const MpiRank& rank) {
  return share_of(rank.calls.seconds.sum, rank.application_seconds);
}

// Over all ranks, with those that never made the call as 0.
Tally seconds_over_ranks(const MpiSite& site, std::size_t rank_count) {
  Tally tally;
  if (site.by_rank.size() < rank_count) tally.min = 0;
  for (const auto& [rank, calls] : site.by_rank)
    tally += {calls.seconds.sum, calls.seconds.sum, calls.seconds.sum};
  return tally;
}

// In this order, point-to-point comes first.
auto sizes_by_kind(const MpiProfile& mpi) {
  std::map<std::string_view, MessageSizes, std::greater<>> sizes;
  for (const MpiSite& site : mpi.sites) {
    for (const auto& [up_to, messages] : site.sizes) sizes[site.kind][up_to] += messages;
  }
  return sizes;
}

// Of many ranks, a plot of all and a table of the extremes.
void print_rank_times(const MpiProfile& mpi, const ViewOptions& options, Page& page) {
  std::vector<std::uint32_t> ranks;
  std::vector<double> times;
  for (const auto& [number, rank] : mpi.ranks) {
    ranks.push_back(number);
    times.push_back(rank.calls.seconds.sum);
  }
  page.heading("Time in MPI, by rank");
  const std::size_t shown = options.rows_to_show(ranks.size(), ranks.size() > 16 ? 8 : 16);
  if (shown < ranks.size()) {
    page.add(draw_plot({"", times, Unit::seconds, fmt::format("rank {}", ranks.front()),
                        fmt::format("rank {}", ranks.back())},
                       page.width(), 8));
    page.add(Line("  The ranks with the most and the least:", Style::faint));
    std::ranges::stable_sort(ranks, std::greater(),
                             [&](std::uint32_t rank) { return mpi.ranks.at(rank).calls.seconds.sum; });
    ranks.erase(ranks.begin() + static_cast<std::ptrdiff_t>((shown + 1) / 2),
                ranks.end() - static_cast<std::ptrdiff_t>(shown / 2));
  }
  TextTable table(
      {{"rank"}, {"wall"}, {"in MPI"}, {""}, {"", Align::left}, {"calls"}, {"sent"}, {"received"}});
  for (const std::uint32_t number : ranks) {
    const MpiRank& rank = mpi.ranks.at(number);
    table.add_row({Line(std::to_string(number)), cell(rank.application_seconds, Unit::seconds),
                   Line(seconds(rank.calls.seconds.sum)), Line(percent(share_in_mpi(rank))),
                   Line(bar(std::min(share_in_mpi(rank), 1.0), bar_width), Style::mpi).pad_to(bar_width),
                   count_cell(rank.calls.count), cell(rank.calls.out_bytes, Unit::bytes),
                   cell(rank.calls.in_bytes, Unit::bytes)});
  }
  add_table(page, table, mpi.ranks.size() - shown);
}

void print_sites(const CallTree& tree, const MpiProfile& mpi, const ViewOptions& options, Page& page) {
  const bool is_wide = page.width() >= 110;
  const std::size_t shown = options.rows_to_show(mpi.sites.size(), 15);
  std::vector<TextTable::Heading> headings{
      {"mean"}, {"max"}, {"calls"}, {"out"}, {"in"}, {"call", Align::left}, {"from", Align::left}};
  if (is_wide) headings.insert(headings.begin(), {"min"});
  TextTable table(headings);
  for (const MpiSite& site : std::span(mpi.sites).first(shown)) {
    const Tally times = seconds_over_ranks(site, mpi.ranks.size());
    std::vector<Line> cells{Line(seconds(times.sum / static_cast<double>(mpi.ranks.size()))),
                            Line(seconds(times.max)),
                            count_cell(site.total.count),
                            cell(site.total.out_bytes, Unit::bytes),
                            cell(site.total.in_bytes, Unit::bytes),
                            Line(site.call, Style::mpi),
                            site_cell(tree, site.site)};
    if (is_wide) cells.insert(cells.begin(), Line(seconds(times.min)));
    table.add_row(std::move(cells), site.site.best(tree));
  }
  page.heading("Call sites: time on a rank, and the calls and bytes of all ranks");
  add_table(page, table, mpi.sites.size() - shown);
}

void print_sizes(std::string_view kind, const MessageSizes& sizes, Page& page) {
  const bool is_collective = kind == "collective";
  page.heading(is_collective         ? "What a rank gives to a collective"
               : kind == "one_sided" ? "Sizes of one-sided transfers"
                                     : "Sizes of messages");
  Messages all;
  for (const auto& [up_to, messages] : sizes) all += messages;
  TextTable table(
      {{"up to"}, {is_collective ? "calls" : "messages"}, {"", Align::left}, {"bytes"}, {"", Align::left}});
  for (const auto& [up_to, messages] : sizes) {
    table.add_row({Line(quantity(up_to, Unit::bytes)), count_cell(messages.count),
                   Line(bar(share_of(messages.count, all.count), bar_width), Style::bar).pad_to(bar_width),
                   cell(messages.bytes, Unit::bytes),
                   Line(bar(share_of(messages.bytes, all.bytes), bar_width), Style::bar)});
  }
  add_table(page, table);
}

}  // namespace

void print_mpi(const Analysis& analysis, const ViewOptions& options, Page& page) {
  const MpiProfile mpi = read_mpi(analysis);
  if (mpi.ranks.empty()) return page.add(Line("The chosen threads made no MPI calls."));
  print_rank_times(mpi, options, page);
  print_sites(analysis.tree(), mpi, options, page);
  for (const auto& [kind, sizes] : sizes_by_kind(mpi)) print_sizes(kind, sizes, page);
  print_traffic(read_traffic(analysis), mpi.ranks.rbegin()->first + 1, page);
}

void write_mpi(const Analysis& analysis, const ViewOptions& options, DataWriter& data) {
  const MpiProfile mpi = read_mpi(analysis);
  data.table("ranks",
             {"rank", "application_seconds", "seconds", "share", "calls", "sent_bytes", "received_bytes"});
  for (const auto& [number, rank] : mpi.ranks) {
    data.row({number, rank.application_seconds, rank.calls.seconds.sum, share_in_mpi(rank), rank.calls.count,
              rank.calls.out_bytes, rank.calls.in_bytes});
  }
  data.table("sites",
             with_site_columns({"call", "kind", "calls", "seconds", "min_rank_seconds", "max_rank_seconds",
                                "min_call_seconds", "max_call_seconds", "out_bytes", "in_bytes"}));
  for (const MpiSite& site : std::span(mpi.sites).first(options.rows_to_show(mpi.sites.size()))) {
    const Tally times = seconds_over_ranks(site, mpi.ranks.size());
    data.row(
        with_site({site.name(), site.kind, site.total.count, times.sum, times.min, times.max,
                   site.total.seconds.min, site.total.seconds.max, site.total.out_bytes, site.total.in_bytes},
                  analysis.tree(), site.site));
  }
  data.table("sizes", {"kind", "up_to_bytes", "messages", "bytes"});
  for (const auto& [kind, sizes] : sizes_by_kind(mpi)) {
    for (const auto& [up_to, messages] : sizes) data.row({kind, up_to, messages.count, messages.bytes});
  }
  data.table("traffic", {"from", "to", "messages", "bytes"});
  for (const auto& [ends, messages] : read_traffic(analysis))
    data.row({ends.first, ends.second, messages.count, messages.bytes});
}

}  // namespace sonde::viewer
