#include "viewer-cli/views/gpu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "viewer-cli/views/site_table.hpp"

namespace sonde::viewer {
namespace {

using WorkKind = GpuWork::Kind;
using Cells = std::vector<Line>;

constexpr Align left = Align::left;

Line rate(double per_second, Unit unit) {
  return Line(per_second != 0 ? quantity(per_second, unit) + "/s" : "");
}

std::string stalls_text(const GpuAmounts& amounts) {
  std::vector<std::string> parts;
  for (const auto& [reason, share] : stalls_of(amounts)) {
    if (parts.size() < 3) parts.push_back(fmt::format("{} {}", reason, percent(share)));
  }
  return joined(parts, ", ");
}

class GpuPage {
 public:
  GpuPage(const Analysis& analysis, int width, std::size_t most_rows, bool full_names)
      : analysis_(analysis),
        tree_(analysis.tree()),
        profile_(read_gpu_profile(analysis)),
        width_(width),
        most_rows_(most_rows),
        full_names_(full_names) {}

  Lines lines;

  // The least busy come first, since only some fit.
  void devices() {
    std::vector<GpuDevice> all = gpu_devices(analysis_);
    if (all.size() > most_rows_) std::ranges::stable_sort(all, {}, &GpuDevice::busy_share);
    std::vector<std::pair<Cells, SiteId>> rows;
    rows.reserve(all.size());
    for (const GpuDevice& device : all) {
      rows.push_back({{Line(std::to_string(device.stream->rank)), Line(std::to_string(device.number)),
                       Line(seconds(device.busy)), Line(seconds(device.idle)),
                       Line(percent(device.busy_share()), Style::strong),
                       Line(bar(device.busy_share(), 10), Style::bar).pad_to(10), Line(device.name)},
                      {}});
    }
    section("Devices", {{"rank"}, {"GPU"}, {"busy"}, {"idle"}, {"share"}, {"", left}, {"", left}}, rows);
  }

  void kernels() {
    const double total = total_of(is_kernel);
    work_section("Kernels", is_kernel,
                 {{"kernel", left}, {"time"}, {"share"}, {"launches"}, {"mean"}, {"launched from", left}},
                 [&](const GpuWork& work) {
                   return Cells{name(work.site),
                                Line(seconds(work.seconds)),
                                Line(percent(share_of(work.seconds, total))),
                                cell(work.count, Unit::count),
                                cell(share_of(work.seconds, work.count), Unit::seconds),
                                from(work.from)};
                 });
  }

  void shapes() {
    work_section("Shapes of the kernels", is_kernel,
                 {{"kernel", left},
                  {"shortest"},
                  {"longest"},
                  {"grid"},
                  {"block"},
                  {"registers"},
                  {"shared"},
                  {"occupancy"}},
                 [&](const GpuWork& work) {
                   const auto mean = [&](std::string_view metric) {
                     return std::round(work.per_launch(metric).value_or(0));
                   };
                   const auto shape = [&](const std::string& known, std::string_view metric) {
                     if (!known.empty() && known != "varies") return Line(known);
                     return mean(metric) != 0
                                ? Line(fmt::format("{}{:.0f}", known.empty() ? "" : "~", mean(metric)))
                                : Line(known);
                   };
                   return Cells{name(work.site),
                                cell(work.shortest, Unit::seconds),
                                cell(work.longest, Unit::seconds),
                                shape(work.grid, "GKER:BLKS_ACUMU"),
                                shape(work.block, "GKER:BLK_THR_ACUMU"),
                                cell(mean("GKER:THR_REG_ACUMU"), Unit::count),
                                cell(mean("GKER:BLK_SM_ACUMU"), Unit::bytes),
                                Line(work.occupancy() ? percent(*work.occupancy()) : "")};
                 });
  }

  void counters() {
    std::vector<std::pair<Cells, SiteId>> rows;
    std::size_t shown = 0;
    for (const GpuWork& work : profile_.work) {
      if (!is_kernel(work) || shown++ >= most_rows_) continue;
      bool is_first = true;
      for (const GpuCounter& counter : counters_of(work.amounts)) {
        const bool is_percent = counter.name.find(".pct") != counter.name.npos;
        rows.push_back(
            {{std::exchange(is_first, false) ? name(work.site) : Line(),
              Line(is_percent ? percent(counter.value / 100) : quantity(counter.value, counter.unit)),
              rate(counter.per_second, counter.unit), Line(counter.name)},
             work.site});
      }
    }
    section("Hardware counters", {{"kernel", left}, {"value"}, {"rate"}, {"counter", left}}, rows, SIZE_MAX);
  }

  void instructions() {
    double total = 0;
    for (const GpuLine& line : profile_.lines) total += line.amounts["GINS"];
    std::vector<std::pair<Cells, SiteId>> rows;
    rows.reserve(profile_.lines.size());
    for (const GpuLine& line : profile_.lines) {
      rows.push_back({{name(line.function), Line(tree_.site(line.line).location(), Style::loop),
                       Line(percent(share_of(line.amounts["GINS"], total))), Line(stalls_text(line.amounts))},
                      line.function});
    }
    section("Lines of device code", {{"function", left}, {"line", left}, {"samples"}, {"waiting for", left}},
            rows);
  }

  void transfers() {
    work_section("Copies and fills", is_transfer,
                 {{"kind", left}, {"time"}, {"count"}, {"bytes"}, {"bandwidth"}, {"", left}, {"from", left}},
                 [&](const GpuWork& work) {
                   std::vector<std::string> traits;
                   if (work.amounts["GXCOPY_BLOCKING (sec)"] > 0 && work.kind == WorkKind::copy)
                     traits.emplace_back("blocking");
                   if (work.amounts["GXCOPY_PAGEABLE (sec)"] > 0 && work.kind == WorkKind::copy)
                     traits.emplace_back("pageable");
                   return Cells{kind(work),
                                Line(seconds(work.seconds)),
                                cell(work.count, Unit::count),
                                cell(work.bytes, Unit::bytes),
                                rate(share_of(work.bytes, work.seconds), Unit::bytes),
                                Line(joined(traits, ", "), Style::warning),
                                from(work.from)};
                 });
  }

  void host_calls() {
    work_section("Waits and allocations, in the host's time", is_host_call,
                 {{"kind", left}, {"time"}, {"count"}, {"bytes"}, {"from", left}}, [&](const GpuWork& work) {
                   return Cells{kind(work), Line(seconds(work.seconds)), cell(work.count, Unit::count),
                                cell(work.bytes, Unit::bytes), from(work.from)};
                 });
  }

  void idleness() {
    double total = 0;
    for (const GpuIdleness& idle : profile_.idleness) total += idle.seconds;
    std::vector<std::pair<Cells, SiteId>> rows;
    for (const GpuIdleness& idle : profile_.idleness) {
      Line place = from(idle.place);
      if (idle.place.callee != SiteId::root)
        place.add(place.width() > 0 ? " › " : "", Style::faint).add(name(idle.place.callee));
      rows.push_back({{Line(seconds(idle.seconds)), Line(percent(share_of(idle.seconds, total))), place},
                      idle.place.function});
    }
    section("What the host did while a GPU was idle", {{"idle"}, {"share"}, {"", left}}, rows);
  }

  void overview() {
    const std::vector<GpuDevice> all = gpu_devices(analysis_);
    std::vector<std::string> parts;
    GpuDevice sum;
    for (const GpuDevice& device : all) {
      sum.busy += device.busy;
      sum.idle += device.idle;
    }
    if (!all.empty()) parts.push_back(fmt::format("busy {} of the time", percent(sum.busy_share())));
    if (all.size() > 1) {
      const auto [least, most] = std::ranges::minmax(all, {}, &GpuDevice::busy_share);
      parts.back() += fmt::format(", from {} (rank {} GPU {}) to {}", percent(least.busy_share()),
                                  least.stream->rank, least.number, percent(most.busy_share()));
    }
    parts.push_back("kernels " + seconds(total_of(is_kernel)));
    parts.push_back("copies " + seconds(total_of(is_transfer)));
    lines.push_back(Line("GPU", Style::heading).add("  more in --view gpu", Style::faint));
    append(lines, wrap(Line("  "), joined(parts, " · "), width_));
  }

  void costliest_work() {
    TextTable table({{"", left}, {"time"}, {"count"}, {"from", left}});
    std::size_t shown = 0;
    for (const GpuWork& work : profile_.work) {
      if (is_host_call(work) || shown++ >= most_rows_) continue;
      table.add_row({is_kernel(work) ? name(work.site) : kind(work), Line(seconds(work.seconds)),
                     cell(work.count, Unit::count), from(work.from)},
                    work.site);
    }
    if (shown > 0) append(lines, table.lines(width_));
  }

 private:
  using Filter = bool (*)(const GpuWork&);

  double total_of(Filter is_wanted) const {
    double total = 0;
    for (const GpuWork& work : profile_.work) total += is_wanted(work) ? work.seconds : 0;
    return total;
  }

  Line name(SiteId site) const {
    return Line(full_names_ ? tree_.site(site).full_name() : tree_.site(site).short_name());
  }
  Line from(const ProgramPlace& place) const { return Line(place_text(tree_, place)); }
  static Line kind(const GpuWork& work) { return Line(kind_name(work.kind)).add(" " + work.sorts()); }

  template <class Describe>
  void work_section(std::string_view title, Filter is_wanted, std::vector<TextTable::Heading> headings,
                    Describe describe) {
    std::vector<std::pair<Cells, SiteId>> rows;
    for (const GpuWork& work : profile_.work) {
      if (is_wanted(work))
        rows.emplace_back(describe(work), is_kernel(work) ? work.site : work.from.function);
    }
    section(title, std::move(headings), rows);
  }

  // A column that is empty throughout is left out: OpenCL tells less than CUDA.
  void section(std::string_view title, std::vector<TextTable::Heading> headings,
               std::vector<std::pair<Cells, SiteId>>& rows, std::optional<std::size_t> most = {}) {
    if (rows.empty()) return;
    const std::size_t left_out = rows.size() - std::min(rows.size(), most.value_or(most_rows_));
    rows.resize(rows.size() - left_out);
    for (auto column = static_cast<std::ptrdiff_t>(headings.size()); column-- > 0;) {
      if (std::ranges::any_of(rows, [&](const auto& row) { return row.first[column].width() > 0; })) continue;
      headings.erase(headings.begin() + column);
      for (auto& [cells, link] : rows) cells.erase(cells.begin() + column);
    }
    TextTable table(std::move(headings));
    for (auto& [cells, link] : rows) table.add_row(std::move(cells), link);
    if (!lines.empty()) lines.emplace_back();
    lines.push_back(Line(title, Style::heading));
    append(lines, table.lines(width_));
    if (left_out > 0) lines.push_back(more_rows(left_out));
  }

  const Analysis& analysis_;
  const CallTree& tree_;
  GpuProfile profile_;
  int width_;
  std::size_t most_rows_;
  bool full_names_;
};

}  // namespace

void print_gpu(const Analysis& analysis, const ViewOptions& options, Page& page) {
  constexpr std::size_t usual_rows = 10;
  require_gpu_data(analysis);
  for (const std::string& warning : gpu_warnings(analysis)) page.add(warning_lines(warning, page.width()));
  GpuPage gpu(analysis, page.limit(), options.most_rows(usual_rows), options.full_names);
  gpu.devices();
  gpu.kernels();
  gpu.shapes();
  gpu.counters();
  gpu.instructions();
  gpu.transfers();
  gpu.host_calls();
  gpu.idleness();
  page.add(gpu.lines);
}

GpuSummary gpu_summary(const Analysis& analysis, int width) {
  if (!has_gpu_data(analysis.experiment())) return {};
  GpuPage gpu(analysis, width, 3, false);
  gpu.overview();
  Lines overview = std::exchange(gpu.lines, {});
  gpu.costliest_work();
  return {std::move(overview), std::move(gpu.lines)};
}

}  // namespace sonde::viewer
