#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/topics/kokkos/topic.hpp"
#include "viewer-cli/views/site_table.hpp"

namespace sonde::viewer {
namespace {

void report_kernels(const KokkosProfile& kokkos, const ViewOptions& options, Report& report) {
  const TableColumns columns{"label",
                             "kind",
                             {"launches", Type::count},
                             {"seconds", Type::seconds},
                             derived("each", Type::seconds),
                             derived("short_kind")};
  const auto describe = [](const KokkosKernel& kernel) {
    return Values{kernel.label,
                  kernel.kind,
                  kernel.launches,
                  kernel.seconds,
                  share_of(kernel.seconds, kernel.launches),
                  Line(kernel.kind.substr(kernel.kind.find('_') + 1), Style::faint).link_to(kernel.site)};
  };
  report.table({"kernels", columns, rows_of(kokkos.kernels, options.most_rows(report.usual(12)), describe)},
               {"Kernels",
                {{"host time", "seconds", Show::nonzero},
                 {"launches", "launches", Show::in_full},
                 {"each", "each", Show::nonzero},
                 {"kind", "short_kind"},
                 {"label", "label"}}});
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

Table labels_table(const CallTree& tree, const std::vector<KokkosLabel>& labels, std::size_t most) {
  const auto describe = [&tree](const KokkosLabel& label) {
    return with_site({label.space, label.label, label.allocations, label.bytes, label.live, label.high_water,
                      label.at_peak},
                     tree, label.site);
  };
  return {"labels",
          with_site({"space",
                     "label",
                     {"allocations", Type::count},
                     {"bytes", Type::bytes},
                     {"live_bytes", Type::bytes},
                     {"high_water_bytes", Type::bytes},
                     {"at_peak_bytes", Type::bytes}}),
          rows_of(labels, most, describe)};
}

void report_spaces(const CallTree& tree, const KokkosProfile& kokkos, const ViewOptions& options,
                   Report& report) {
  const std::size_t most_labels = options.most_rows(report.usual(10));
  const auto describe = [](const KokkosSpace& space) {
    return Values{space.name, space.high_water, space.rank};
  };
  const auto make_usage = [&](const AddRow& add) {
    for (const KokkosSpace& space : kokkos.spaces) {
      for (const UsagePoint& point : space.usage) add({space.name, point.seconds, point.highest, point.last});
    }
  };
  report.publish({"spaces",
                  {"space", {"high_water_bytes", Type::bytes}, {"rank", Type::number}},
                  rows_of(kokkos.spaces, all_rows, describe)});
  report.publish(labels_table(tree, kokkos.labels, most_labels));
  report.publish(
      {"usage",
       {"space", {"seconds", Type::seconds}, {"highest_bytes", Type::bytes}, {"last_bytes", Type::bytes}},
       {make_usage}});
  for (const KokkosSpace& space : kokkos.spaces) {
    const Plot plot{fmt::format("Memory in {}: at most {}, on rank {}", space.name,
                                quantity(space.high_water, Unit::bytes), space.rank),
                    usage_by_stretch(space.usage, plot_columns(report.width())), Unit::bytes, "0",
                    seconds(space.usage.back().seconds)};
    report.gap();
    report.plots({&plot, 1}, 9);
    std::vector<KokkosLabel> labels = kokkos.labels;
    std::erase_if(labels, [&](const KokkosLabel& label) { return label.space != space.name; });
    report.show(labels_table(tree, labels, most_labels),
                {.columns = {{"at peak", "at_peak_bytes", Show::nonzero},
                             {"at most", "high_water_bytes", Show::nonzero},
                             {"allocated", "bytes", Show::nonzero},
                             {"times", "allocations", Show::in_full},
                             {"left", "live_bytes", Show::nonzero},
                             {"label", "label"},
                             {"first from", "site"}}});
  }
}

void report_copies(const CallTree& tree, const KokkosProfile& kokkos, const ViewOptions& options,
                   Report& report) {
  const TableColumns columns = with_site({"from_space",
                                          "from_label",
                                          "to_space",
                                          "to_label",
                                          {"copies", Type::count},
                                          {"bytes", Type::bytes},
                                          {"seconds", Type::seconds},
                                          derived("from"),
                                          derived("to")});
  const auto describe = [&](const KokkosCopy& copy) {
    const auto& [from_space, from_label, to_space, to_label] = copy.ends;
    return with_site({from_space, from_label, to_space, to_label, copy.copies, copy.bytes, copy.seconds,
                      Line(from_space, Style::faint).add(" ").add(from_label),
                      Line(to_space, Style::faint).add(" ").add(to_label)},
                     tree, copy.site);
  };
  report.table({"copies", columns, rows_of(kokkos.copies, options.most_rows(report.usual(10)), describe)},
               {"Deep copies",
                {{"bytes", "bytes", Show::nonzero},
                 {"times", "copies", Show::in_full},
                 {"host time", "seconds", Show::nonzero},
                 {"from", "from"},
                 {"to", "to"},
                 {"first in", "site"}}});
}

}  // namespace

void report_kokkos(const Analysis& analysis, const ViewOptions& options, Report& report) {
  const KokkosProfile kokkos = read_kokkos(analysis);
  report_kernels(kokkos, options, report);
  report_spaces(analysis.tree(), kokkos, options, report);
  report_copies(analysis.tree(), kokkos, options, report);
}

}  // namespace sonde::viewer
