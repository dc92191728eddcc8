#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/text/plot.hpp"
#include "viewer-cli/views/intercepted.hpp"
#include "viewer-cli/views/site_table.hpp"

namespace sonde::viewer {
namespace {

void print_kernels(const KokkosProfile& kokkos, const ViewOptions& options, Page& page) {
  if (kokkos.kernels.empty()) return;
  const std::size_t shown = options.rows_to_show(kokkos.kernels.size(), 12);
  TextTable table({{"host time"}, {"launches"}, {"each"}, {"kind", Align::left}, {"label", Align::left}});
  for (const KokkosKernel& kernel : std::span(kokkos.kernels).first(shown)) {
    table.add_row({cell(kernel.seconds, Unit::seconds), count_cell(kernel.launches),
                   cell(share_of(kernel.seconds, kernel.launches), Unit::seconds),
                   Line(kernel.kind.substr(kernel.kind.find('_') + 1), Style::faint), Line(kernel.label)},
                  kernel.site);
  }
  page.heading("Kernels");
  add_table(page, table, kokkos.kernels.size() - shown);
}

// The most that was live in each of `count` equal stretches of time.
std::vector<double> usage_by_stretch(const std::vector<UsagePoint>& usage, std::size_t count) {
  std::vector<double> most(count);
  auto point = usage.begin();
  double live = 0;
  for (std::size_t stretch = 0; stretch < count; ++stretch) {
    const double end = usage.back().seconds * static_cast<double>(stretch + 1) / static_cast<double>(count);
    most[stretch] = live;
    for (; point != usage.end() && (point->seconds <= end || stretch + 1 == count); ++point) {
      most[stretch] = std::max(most[stretch], point->highest);
      live = point->last;
    }
  }
  return most;
}

void print_space(const CallTree& tree, const KokkosProfile& kokkos, const KokkosSpace& space,
                 const ViewOptions& options, Page& page) {
  const std::string title = fmt::format("Memory in {}: at most {}, on rank {}", space.name,
                                        quantity(space.high_water, Unit::bytes), space.rank);
  page.add(Line());
  const std::vector<double> usage = usage_by_stretch(space.usage, plot_columns(page.width()));
  page.add(draw_plot({title, usage, Unit::bytes, "0", seconds(space.usage.back().seconds)}, page.width(), 9));
  const auto count =
      static_cast<std::size_t>(std::ranges::count(kokkos.labels, space.name, &KokkosLabel::space));
  const std::size_t shown = options.rows_to_show(count, 10);
  TextTable table({{"at peak"},
                   {"at most"},
                   {"allocated"},
                   {"times"},
                   {"left"},
                   {"label", Align::left},
                   {"first from", Align::left}});
  std::size_t added = 0;
  for (const KokkosLabel& label : kokkos.labels) {
    if (label.space != space.name || added++ >= shown) continue;
    table.add_row({cell(label.at_peak, Unit::bytes), cell(label.high_water, Unit::bytes),
                   cell(label.bytes, Unit::bytes), count_cell(label.allocations),
                   cell(label.live, Unit::bytes), Line(label.label), site_cell(tree, label.site)},
                  label.site.best(tree));
  }
  add_table(page, table, count - shown);
}

void print_copies(const CallTree& tree, const KokkosProfile& kokkos, const ViewOptions& options, Page& page) {
  if (kokkos.copies.empty()) return;
  const std::size_t shown = options.rows_to_show(kokkos.copies.size(), 10);
  TextTable table({{"bytes"},
                   {"times"},
                   {"host time"},
                   {"from", Align::left},
                   {"to", Align::left},
                   {"first in", Align::left}});
  for (const KokkosCopy& copy : std::span(kokkos.copies).first(shown)) {
    const auto end = [&](std::size_t first) {
      return Line(copy.ends[first], Style::faint).add(" ").add(copy.ends[first + 1]);
    };
    table.add_row({cell(copy.bytes, Unit::bytes), count_cell(copy.copies), cell(copy.seconds, Unit::seconds),
                   end(0), end(2), site_cell(tree, copy.site)},
                  copy.site.best(tree));
  }
  page.heading("Deep copies");
  add_table(page, table, kokkos.copies.size() - shown);
}

}  // namespace

void print_kokkos(const Analysis& analysis, const ViewOptions& options, Page& page) {
  const KokkosProfile kokkos = read_kokkos(analysis);
  print_kernels(kokkos, options, page);
  for (const KokkosSpace& space : kokkos.spaces) print_space(analysis.tree(), kokkos, space, options, page);
  print_copies(analysis.tree(), kokkos, options, page);
}

void write_kokkos(const Analysis& analysis, const ViewOptions& /*options*/, DataWriter& data) {
  const KokkosProfile kokkos = read_kokkos(analysis);
  data.table("kernels", {"label", "kind", "launches", "seconds"});
  for (const KokkosKernel& kernel : kokkos.kernels)
    data.row({kernel.label, kernel.kind, kernel.launches, kernel.seconds});
  data.table("spaces", {"space", "high_water_bytes", "rank"});
  for (const KokkosSpace& space : kokkos.spaces) data.row({space.name, space.high_water, space.rank});
  data.table("labels", with_site_columns({"space", "label", "allocations", "bytes", "live_bytes",
                                          "high_water_bytes", "at_peak_bytes"}));
  for (const KokkosLabel& label : kokkos.labels) {
    data.row(with_site({label.space, label.label, label.allocations, label.bytes, label.live,
                        label.high_water, label.at_peak},
                       analysis.tree(), label.site));
  }
  data.table("copies", with_site_columns({"from_space", "from_label", "to_space", "to_label", "copies",
                                          "bytes", "seconds"}));
  for (const KokkosCopy& copy : kokkos.copies) {
    data.row(with_site(
        {copy.ends[0], copy.ends[1], copy.ends[2], copy.ends[3], copy.copies, copy.bytes, copy.seconds},
        analysis.tree(), copy.site));
  }
  data.table("usage", {"space", "seconds", "highest_bytes", "last_bytes"});
  for (const KokkosSpace& space : kokkos.spaces) {
    for (const UsagePoint& point : space.usage)
      data.row({space.name, point.seconds, point.highest, point.last});
  }
}

}  // namespace sonde::viewer
