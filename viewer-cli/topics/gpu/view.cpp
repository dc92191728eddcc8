#include "viewer-cli/topics/gpu/topic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "viewer-cli/topics/gpu/collectives.hpp"
#include "viewer-cli/views/site_table.hpp"

namespace sonde::viewer {
namespace {

using WorkKind = GpuWork::Kind;

std::string stalls_text(const GpuAmounts& amounts) {
  std::vector<std::string> parts;
  for (const auto& [reason, share] : stalls_of(amounts)) {
    if (parts.size() < 3) parts.push_back(fmt::format("{} {}", reason, percent(share)));
  }
  return joined(parts, ", ");
}

// A grid or a block as it was recorded, or else its mean size.
std::string shape_text(const std::string& known, std::optional<double> mean) {
  const double size = std::round(mean.value_or(0));
  if ((!known.empty() && known != "varies") || size == 0) return known;
  return fmt::format("{}{:.0f}", known.empty() ? "" : "~", size);
}

// A column that is empty throughout is left out: OpenCL tells less than CUDA.
Layout section(std::string title, std::vector<Shown> columns) {
  return {std::move(title), std::move(columns), /*drops_empty_columns=*/true};
}

double seconds_of(const std::vector<GpuWork>& list) {
  double total = 0;
  for (const GpuWork& work : list) total += work.seconds;
  return total;
}

class GpuView {
 public:
  GpuView(const Analysis& analysis, std::size_t most_rows, bool full_names, Report& report)
      : analysis_(analysis),
        tree_(analysis.tree()),
        profile_(read_gpu_profile(analysis, analysis.threads())),
        most_rows_(most_rows),
        full_names_(full_names),
        report_(report) {
    for (const GpuWork& work : profile_.work)
      (is_kernel(work) ? kernels_ : is_transfer(work) ? transfers_ : host_calls_).push_back(work);
  }

  // The least busy come first, if only some fit.
  void devices() {
    std::vector<GpuDevice> all = gpu_devices(analysis_);
    if (all.size() > most_rows_) std::ranges::stable_sort(all, {}, &GpuDevice::busy_share);
    const TableColumns columns{
        {"rank", Type::number},          {"process", Type::number},       {"device", Type::number},   "name",
        {"busy_seconds", Type::seconds}, {"idle_seconds", Type::seconds}, {"busy_share", Type::share}};
    const auto describe = [](const GpuDevice& device) {
      return Values{device.stream->rank, device.stream->process.value_or(0),
                    device.number,       text_or_nothing(device.name),
                    device.busy,         device.idle,
                    device.busy_share()};
    };
    if (!all.empty()) report_.line(Line("Devices", Style::heading));
    report_.table({"devices", columns, rows_of(all, most_rows_, describe)},
                  section("", {{"rank", "rank"},
                               {"GPU", "device"},
                               {"busy", "busy_seconds"},
                               {"idle", "idle_seconds"},
                               {"share", "busy_share", Show::value, 0, Style::strong},
                               {"", "busy_share", Show::bar, 10, Style::bar},
                               {"", "name"}}));
  }

  void kernels() {
    const TableColumns columns = with_place({"name",
                                             {"launches", Type::count},
                                             {"seconds", Type::seconds},
                                             {"shortest_seconds", Type::seconds},
                                             {"longest_seconds", Type::seconds},
                                             "grid",
                                             "block",
                                             {"blocks", Type::count},
                                             {"block_threads", Type::count},
                                             {"registers", Type::count},
                                             {"shared_bytes", Type::bytes},
                                             {"occupancy", Type::share},
                                             {"idle_seconds", Type::seconds},
                                             derived("label"),
                                             derived("share", Type::share),
                                             derived("mean", Type::seconds),
                                             derived("grid_or_size", Type::count),
                                             derived("block_or_size", Type::count)});
    const auto describe = [&, total = seconds_of(kernels_)](const GpuWork& work) {
      const std::optional<double> blocks = work.per_launch(schema::gpu::blocks);
      const std::optional<double> threads = work.per_launch(schema::gpu::block_threads);
      return with_place(
          {full_name_of(tree_, work.site), work.count, work.seconds, number_or_nothing(work.shortest),
           number_or_nothing(work.longest), text_or_nothing(work.grid), text_or_nothing(work.block), blocks,
           threads, work.per_launch(schema::gpu::registers),
           work.per_launch(schema::gpu::block_shared).value_or(0), work.occupancy(), work.idle, label(work),
           share_of(work.seconds, total), share_of(work.seconds, work.count), shape_text(work.grid, blocks),
           shape_text(work.block, threads)},
          work.from);
    };
    const Table table{"kernels", columns, rows_of(kernels_, most_rows_, describe)};
    report_.table(table, section("Kernels", {{"kernel", "label"},
                                             {"time", "seconds"},
                                             {"share", "share"},
                                             {"launches", "launches", Show::nonzero},
                                             {"mean", "mean", Show::nonzero},
                                             {"launched from", "place"}}));
    report_.show(table, section("Shapes of the kernels", {{"kernel", "label"},
                                                          {"shortest", "shortest_seconds"},
                                                          {"longest", "longest_seconds"},
                                                          {"grid", "grid_or_size"},
                                                          {"block", "block_or_size"},
                                                          {"registers", "registers", Show::rounded},
                                                          {"shared", "shared_bytes", Show::rounded},
                                                          {"occupancy", "occupancy"}}));
  }

  void collectives() {
    const std::vector<GpuCollective> all = read_gpu_collectives(analysis_);
    const TableColumns columns = with_place({"operation",
                                             {"ranks", Type::number},
                                             {"count", Type::count},
                                             {"bytes", Type::bytes},
                                             {"seconds", Type::seconds},
                                             {"exposed_seconds", Type::seconds},
                                             {"waiting_seconds", Type::seconds},
                                             {"bytes_per_second", Type::bandwidth},
                                             {"bus_bytes_per_second", Type::bandwidth},
                                             {"late_rank", Type::number}});
    const auto describe = [&](const GpuCollective& one) {
      return with_place(
          {one.name(), number_or_nothing(one.ranks), one.count, one.bytes, one.seconds, one.exposed,
           one.waiting, number_or_nothing(one.bandwidth()), number_or_nothing(one.bus_bandwidth()),
           one.latest_rank() ? Value(*one.latest_rank()) : Value()},
          one.from);
    };
    report_.table({"collectives", columns, rows_of(all, most_rows_, describe)},
                  section("NCCL", {{"", "operation"},
                                   {"time", "seconds"},
                                   {"exposed", "exposed_seconds"},
                                   {"waiting", "waiting_seconds", Show::nonzero},
                                   {"for rank", "late_rank"},
                                   {"count", "count"},
                                   {"bytes", "bytes"},
                                   {"bandwidth", "bytes_per_second"},
                                   {"from", "place"}}));
  }

  // Each row has a unit of its own.
  void counters() {
    const TableColumns columns = with_place({"kernel",
                                             "counter",
                                             {"value", Type::count},
                                             {"per_second", Type::count},
                                             derived("label"),
                                             derived("amount", Type::count),
                                             derived("rate", Type::count)});
    const auto make = [&](const AddRow& add) {
      for (const GpuWork& work : std::span(kernels_).first(std::min(kernels_.size(), most_rows_))) {
        Line kernel = label(work);
        for (const GpuCounter& counter : counters_of(work.amounts)) {
          const bool is_percent = counter.name.find(".pct") != counter.name.npos;
          add(with_place({full_name_of(tree_, work.site), counter.name, counter.value,
                          number_or_nothing(counter.per_second), std::exchange(kernel, {}).link_to(work.site),
                          is_percent ? percent(counter.value / 100) : quantity(counter.value, counter.unit),
                          counter.per_second != 0 ? quantity(counter.per_second, counter.unit) + "/s" : ""},
                         work.from));
        }
      }
    };
    report_.table(
        {"counters", columns, {make}},
        section("Hardware counters",
                {{"kernel", "label"}, {"value", "amount"}, {"rate", "rate"}, {"counter", "counter"}}));
  }

  void instructions() {
    const std::vector<GpuLine>& lines = profile_.lines;
    const auto make_stalls = [&](const AddRow& add) {
      for (const GpuLine& line : std::span(lines).first(std::min(lines.size(), most_rows_))) {
        const Site& site = tree_.site(line.line);
        for (const auto& [reason, amount] : line.amounts.between(schema::gpu::stall_prefix, "")) {
          if (reason != "ANY")
            add({full_name_of(tree_, line.function), text_or_nothing(site.file), number_or_nothing(site.line),
                 reason, amount});
        }
      }
    };
    report_.publish({"stalls",
                     {"function", "file", {"line", Type::number}, "reason", {"instructions", Type::count}},
                     {make_stalls}});
    double total = 0;
    for (const GpuLine& line : lines) total += line.amounts[schema::gpu::instructions];
    const auto describe = [&](const GpuLine& line) {
      return Values{name(line.function), Line(tree_.site(line.line).location(), Style::loop),
                    share_of(line.amounts[schema::gpu::instructions], total), stalls_text(line.amounts)};
    };
    report_.show(
        {"lines",
         {"function", "line", {"share", Type::share}, "stalls"},
         rows_of(lines, most_rows_, describe)},
        section(
            "Lines of device code",
            {{"function", "function"}, {"line", "line"}, {"samples", "share"}, {"waiting for", "stalls"}}));
  }

  void transfers() {
    const TableColumns columns = with_place({"kind",
                                             "sort",
                                             {"count", Type::count},
                                             {"seconds", Type::seconds},
                                             {"bytes", Type::bytes},
                                             {"bytes_per_second", Type::bandwidth},
                                             {"blocking_seconds", Type::seconds},
                                             {"pageable_seconds", Type::seconds},
                                             {"idle_seconds", Type::seconds},
                                             derived("label"),
                                             derived("traits")});
    const auto describe = [&](const GpuWork& work) {
      const bool is_copy = work.kind == WorkKind::copy;
      const double blocking = is_copy ? work.amounts[schema::gpu::blocking_copy_time] : 0;
      const double pageable = is_copy ? work.amounts[schema::gpu::pageable_copy_time] : 0;
      std::vector<std::string> traits;
      if (blocking > 0) traits.emplace_back("blocking");
      if (pageable > 0) traits.emplace_back("pageable");
      return with_place({kind_name(work.kind), text_or_nothing(work.sorts()), work.count, work.seconds,
                         work.bytes, number_or_nothing(share_of(work.bytes, work.seconds)), blocking,
                         pageable, work.idle, label(work), Line(joined(traits, ", "), Style::warning)},
                        work.from);
    };
    report_.table({"copies", columns, rows_of(transfers_, most_rows_, describe)},
                  section("Copies and fills", {{"kind", "label"},
                                               {"time", "seconds"},
                                               {"count", "count", Show::nonzero},
                                               {"bytes", "bytes", Show::nonzero},
                                               {"bandwidth", "bytes_per_second"},
                                               {"", "traits"},
                                               {"from", "place"}}));
  }

  void host_calls() {
    report_.table(work_table(host_calls_),
                  section("Waits and allocations, in the host's time", {{"kind", "label"},
                                                                        {"time", "seconds"},
                                                                        {"count", "count", Show::nonzero},
                                                                        {"bytes", "bytes", Show::nonzero},
                                                                        {"from", "place"}}));
  }

  void idleness() {
    double total = 0;
    for (const GpuIdleness& idle : profile_.idleness) total += idle.seconds;
    const auto describe = [&](const GpuIdleness& idle) {
      Line code(place_text(tree_, idle.place));
      if (idle.place.callee != SiteId::root)
        code.add(code.width() > 0 ? " › " : "", Style::faint).add(name(idle.place.callee));
      return with_place({idle.seconds, share_of(idle.seconds, total), code}, idle.place);
    };
    report_.table(
        {"idleness", with_place({{"seconds", Type::seconds}, derived("share", Type::share), derived("code")}),
         rows_of(profile_.idleness, most_rows_, describe)},
        section("What the host did while a GPU was idle",
                {{"idle", "seconds"}, {"share", "share"}, {"", "code"}}));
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
    parts.push_back("kernels " + seconds(seconds_of(kernels_)));
    double communication = 0, exposed = 0;
    for (const GpuWork& work : kernels_) {
      communication += work.amounts[schema::nccl::time];
      exposed += work.amounts[schema::nccl::exposed_time];
    }
    if (communication > 0)
      parts.back() +=
          fmt::format(", of which NCCL {} ({} exposed)", seconds(communication), seconds(exposed));
    parts.push_back("copies " + seconds(seconds_of(transfers_)));
    report_.gap();
    report_.line(Line("GPU", Style::heading).add("  more in --view gpu", Style::faint));
    report_.paragraph({Line("  "), joined(parts, " · ")});
    std::vector<GpuWork> on_devices = profile_.work;
    std::erase_if(on_devices, is_host_call);
    report_.show(work_table(on_devices),
                 {.columns = {{"", "label"},
                              {"time", "seconds"},
                              {"count", "count", Show::nonzero},
                              {"from", "place"}},
                  .is_compact = true,
                  .priority = [](std::size_t /*row*/) { return Priority{Need::side_table}; }});
  }

 private:
  Line name(SiteId site) const {
    return Line(full_names_ ? tree_.site(site).full_name() : tree_.site(site).short_name()).link_to(site);
  }
  Line label(const GpuWork& work) const {
    return is_kernel(work) ? name(work.site) : Line(kind_name(work.kind)).add(" " + work.sorts());
  }

  static TableColumns with_place(TableColumns columns) {
    columns.insert(columns.end(), {"function", "file", {"line", Type::number}, "callee", derived("place")});
    return columns;
  }

  Values with_place(Values values, const HostCall& place) const {
    const Site& line = tree_.site(place.line);
    values.insert(values.end(), {full_name_of(tree_, place.function), text_or_nothing(line.file),
                                 number_or_nothing(line.line), full_name_of(tree_, place.callee),
                                 Line(place_text(tree_, place)).link_to(place.function)});
    return values;
  }

  Table work_table(const std::vector<GpuWork>& list) const {
    const auto describe = [this](const GpuWork& work) {
      return with_place({kind_name(work.kind), text_or_nothing(work.sorts()), work.count, work.seconds,
                         work.bytes, work.idle, label(work)},
                        work.from);
    };
    return {"calls",
            with_place({"kind",
                        "sort",
                        {"count", Type::count},
                        {"seconds", Type::seconds},
                        {"bytes", Type::bytes},
                        {"idle_seconds", Type::seconds},
                        derived("label")}),
            rows_of(list, most_rows_, describe)};
  }

  const Analysis& analysis_;
  const CallTree& tree_;
  GpuProfile profile_;
  std::vector<GpuWork> kernels_, transfers_, host_calls_;
  std::size_t most_rows_;
  bool full_names_;
  Report& report_;
};

}  // namespace

void report_gpu(const Analysis& analysis, const ViewOptions& options, Report& report) {
  require_gpu_data(analysis);
  for (const std::string& warning : gpu_warnings(analysis)) report.warning(warning);
  GpuView gpu(analysis, options.most_rows(report.usual(10)), options.full_names, report);
  gpu.devices();
  gpu.kernels();
  gpu.collectives();
  gpu.counters();
  gpu.instructions();
  gpu.transfers();
  gpu.host_calls();
  gpu.idleness();
}

void summarise_gpu(const Analysis& analysis, Report& report) {
  if (report.is_for_people() && has_gpu_data(analysis.experiment()))
    GpuView(analysis, 3, false, report).overview();
}

}  // namespace sonde::viewer
