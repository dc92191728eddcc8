#include "viewer-cli/model/gpu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/error.hpp"
#include "prof-db/format/database.hpp"
#include "viewer-cli/model/call_sites.hpp"
#include "viewer-cli/text/names.hpp"

namespace sonde::viewer {
namespace {

using WorkKind = GpuWork::Kind;

constexpr std::string_view idle_metric = "GIDLE (sec)";

struct Family {
  std::string_view placeholder;  // the start of its name
  WorkKind kind;
  std::string_view name;
  std::string_view metric;
};

// In the order of the kinds.
constexpr std::array families{
    Family{"<gpu kernel>", WorkKind::kernel, "kernel", "GKER"},
    Family{"<gpu copy", WorkKind::copy, "copy", "GXCOPY"},
    Family{"<gpu copy", WorkKind::migration, "migration", "GICOPY"},
    Family{"<gpu memset>", WorkKind::fill, "fill", "GMSET"},
    Family{"<gpu alloc>", WorkKind::allocation, "allocation", "GMEM"},
    Family{"<gpu delete>", WorkKind::release, "release", "GMEM"},
    Family{"<gpu sync>", WorkKind::wait, "wait", "GSYNC"},
};

bool is_gpu_metric(std::string_view name) {
  return starts_with_any(name, {"GKER", "GXCOPY", "GICOPY", "GMSET", "GMEM", "GSYNC", "GINS", "GCTR"});
}

bool is_in_loop(const CallTree& tree, Node node) {
  while (node != root_node && tree[node].kind != Kind::loop) node = tree[node].parent;
  return node != root_node;
}

// The shape of a row's grid or block, or "varies" if it is not the one known so far.
std::string merged_shape(const std::string& known, const SourceTable& table, const SourceTable::Row& row,
                         const std::string& name) {
  const auto number = [&](const char* suffix) { return table.counts(name + suffix)[row]; };
  const double x = number("_x"), y = number("_y"), z = number("_z");
  std::string shape = x != 0 ? fmt::format("{:.0f}", x) : "";
  if (y > 1 || z > 1) shape += fmt::format("x{:.0f}", y);
  if (z > 1) shape += fmt::format("x{:.0f}", z);
  return number("_varies") != 0 || (!known.empty() && known != shape) ? "varies" : shape;
}

class ProfileReader {
 public:
  explicit ProfileReader(const Analysis& analysis)
      : analysis_(analysis), tree_(analysis.tree()), places_(tree_) {}

  GpuProfile read() {
    for (Node node = 1; node < tree_.size(); ++node) {
      if (tree_[node].kind == Kind::function && tree_.site_at(node).name.starts_with("<gpu "))
        add_placeholder(node);
    }
    const std::vector<Metric>& metrics = analysis_.experiment().metrics;
    for (std::size_t metric = 0; metric < metrics.size(); ++metric) {
      if (metrics[metric].total != 0 && is_gpu_metric(metrics[metric].name)) add_metric(metric);
    }
    for (GpuWork& work : profile_.work) add_up(work);
    if (const auto idle = analysis_.experiment().metric_named(idle_metric))
      add_idleness(analysis_.inclusive(*idle, analysis_.threads()));
    add_shapes();
    std::erase_if(profile_.work, [](const GpuWork& work) { return work.count == 0 && work.seconds == 0; });
    std::erase_if(profile_.lines, [](const GpuLine& line) { return line.amounts["GINS"] == 0; });
    std::ranges::stable_sort(profile_.work, std::greater(), &GpuWork::seconds);
    std::ranges::stable_sort(profile_.idleness, std::greater(), &GpuIdleness::seconds);
    std::ranges::stable_sort(profile_.lines, std::greater(),
                             [](const GpuLine& line) { return line.amounts["GINS"]; });
    return std::move(profile_);
  }

 private:
  struct Source {
    Node node;
    std::size_t row;
    Node call = root_node;  // the host's frame above the placeholder
  };

  void add_placeholder(Node placeholder) {
    for (const Family& family : families) {
      if (!tree_.site_at(placeholder).name.starts_with(family.placeholder)) continue;
      if (family.kind != WorkKind::kernel || tree_[placeholder].end == placeholder + 1) {
        add_work(family.kind, placeholder, placeholder);
        continue;
      }
      tree_.for_each_child(placeholder, [&](Node kernel) { add_work(family.kind, kernel, placeholder); });
      for (Node node = placeholder + 1; node < tree_[placeholder].end; ++node) {
        if (tree_[node].kind == Kind::line) add_line(node);
      }
    }
  }

  void add_work(WorkKind kind, Node node, Node placeholder) {
    const SiteId site = tree_[node].site;
    const ProgramPlace from =
        places_.find(tree_[placeholder].parent, kind == WorkKind::kernel ? site : SiteId::root);
    const auto [known, is_new] = work_rows_.try_emplace({kind, site, from}, profile_.work.size());
    if (is_new) profile_.work.push_back({.kind = kind, .site = site, .from = from});
    profile_.work[known->second].is_in_loop |= is_in_loop(tree_, placeholder);
    work_sources_.push_back({node, known->second, tree_.caller(placeholder)});
  }

  void add_line(Node node) {
    const std::pair key(tree_[tree_[node].frame].site, tree_[node].site);
    const auto [known, is_new] = line_rows_.try_emplace(key, profile_.lines.size());
    if (is_new) profile_.lines.push_back({key.first, key.second});
    line_sources_.push_back({node, known->second});
  }

  // There are dozens of these metrics, so each one's values are dropped again.
  void add_metric(std::size_t metric) {
    const std::string_view name = analysis_.experiment().metrics[metric].name;
    const std::vector<double> values = analysis_.inclusive(metric, analysis_.threads());
    for (const Source& source : work_sources_) {
      if (values[source.node] != 0) profile_.work[source.row].amounts.add(name, values[source.node]);
    }
    for (const Source& source : name.starts_with("GINS") ? std::span(line_sources_) : std::span<Source>()) {
      double own = values[source.node];
      tree_.for_each_child(source.node, [&](Node callee) { own -= values[callee]; });
      if (own > 0) profile_.lines[source.row].amounts.add(name, own);
    }
  }

  static void add_up(GpuWork& work) {
    const std::string metric(families.at(index_of(work.kind)).metric);
    work.count = work.amounts[metric + ":COUNT"];
    work.seconds = work.amounts[metric + " (sec)"];
    if (work.kind == WorkKind::kernel) return;
    for (const auto& [sort, bytes] : work.amounts.between(metric + ":", " (B)")) work.bytes += bytes;
  }

  // The idle time in a call goes to its work, in equal parts if there are several, as in a graph.
  void add_idleness(const std::vector<double>& inclusive) {
    const std::vector<double> own = own_costs(tree_, inclusive);
    std::map<Node, std::vector<std::size_t>> work_by_call;
    for (const Source& source : work_sources_) {
      const GpuWork& work = profile_.work[source.row];
      if (work.count != 0 && work.kind != WorkKind::migration)
        work_by_call[source.call].push_back(source.row);
    }
    std::map<std::pair<SiteId, SiteId>, std::map<SiteId, double>> by_function_and_callee;
    std::map<std::pair<SiteId, SiteId>, bool> is_operation;
    for (Node node = 1; node < tree_.size(); ++node) {
      if (own[node] <= 0) continue;
      const auto call = work_by_call.find(tree_[node].frame);
      const std::span<const std::size_t> rows =
          call != work_by_call.end() ? call->second : std::span<const std::size_t>();
      for (const std::size_t row : rows)
        profile_.work[row].idle += own[node] / static_cast<double>(rows.size());
      const ProgramPlace place =
          rows.empty() ? places_.find_whole_function(node) : profile_.work[rows.front()].from;
      by_function_and_callee[{place.function, place.callee}][place.line] += own[node];
      is_operation[{place.function, place.callee}] |= !rows.empty();
    }
    for (const auto& [key, lines] : by_function_and_callee) {
      const SiteId line =
          std::ranges::max_element(lines, {}, [](const auto& entry) { return entry.second; })->first;
      GpuIdleness& idleness =
          profile_.idleness.emplace_back(GpuIdleness{{key.first, line, key.second}, 0, is_operation[key]});
      for (const auto& [site, seconds] : lines) idleness.seconds += seconds;
    }
  }

  void add_shapes() {
    const SourceTable table(analysis_, "gpu_kernels");
    const auto shortest_ns = table.counts("shortest_ns"), longest_ns = table.counts("longest_ns");
    std::map<Node, std::size_t> rows_by_node;
    for (const Source& source : work_sources_) rows_by_node[source.node] = source.row;
    for (const SourceTable::Row& row : table.rows()) {
      Node node = row.node;
      while (node != root_node && !rows_by_node.contains(node)) node = tree_[node].parent;
      if (node == root_node) continue;
      GpuWork& work = profile_.work[rows_by_node[node]];
      work.grid = merged_shape(work.grid, table, row, "grid");
      work.block = merged_shape(work.block, table, row, "block");
      const double shortest = shortest_ns[row] * seconds_per_ns;
      if (shortest > 0 && (work.shortest == 0 || shortest < work.shortest)) work.shortest = shortest;
      work.longest = std::max(work.longest, longest_ns[row] * seconds_per_ns);
    }
  }

  const Analysis& analysis_;
  const CallTree& tree_;
  ProgramPlaces places_;
  GpuProfile profile_;
  std::map<std::tuple<WorkKind, SiteId, ProgramPlace>, std::size_t> work_rows_;
  std::map<std::pair<SiteId, SiteId>, std::size_t> line_rows_;
  std::vector<Source> work_sources_, line_sources_;
};

}  // namespace

bool has_gpu_data(const Experiment& experiment) {
  return !experiment.is_comparison() && std::ranges::any_of(experiment.metrics, [](const Metric& metric) {
    return metric.total != 0 && is_gpu_metric(metric.name);
  });
}

GpuProfile read_gpu_profile(const Analysis& analysis) { return ProfileReader(analysis).read(); }

void require_gpu_data(const Analysis& analysis) {
  if (!has_gpu_data(analysis.experiment()))
    throw Error(
        "no GPU was measured here; run with -e gpu=cuda or -e gpu=opencl, and see the summary's notes");
}

std::vector<GpuDevice> gpu_devices(const Analysis& analysis) {
  const SourceTable table(analysis, "gpu_devices");
  const auto number = table.counts("device"), busy_ns = table.counts("busy_ns"),
             idle_ns = table.counts("idle_ns");
  const auto name = table.texts("name");
  std::vector<GpuDevice> devices;
  devices.reserve(table.rows().size());
  for (const SourceTable::Row& row : table.rows()) {
    devices.push_back({row.thread, static_cast<std::uint32_t>(number.column.integer(row.index)), name[row],
                       busy_ns[row] * seconds_per_ns, idle_ns[row] * seconds_per_ns});
  }
  return devices;
}

std::optional<std::uint32_t> device_of(const Analysis& analysis, const Thread& stream) {
  return analysis.experiment().database->profile(stream.profile).find(database::IdKind::gpu_device);
}

std::vector<std::string> gpu_warnings(const Analysis& analysis) {
  struct Loss {
    std::string_view column, noun, consequence;
  };
  constexpr std::array losses{
      Loss{"dropped", "record",
           "dropped by the GPU's library: that work is missing, and counts as idle time"},
      Loss{"untimed", "operation", "without a time, as when the process ends first: counted, with 0 s"},
      Loss{"unattributed", "operation", "from an unknown call: shown under `unknown entry`"},
      Loss{"late", "operation", "reported very late: that time also counts as idle"}};
  if (!has_gpu_data(analysis.experiment())) return {};
  const SourceTable table(analysis, "gpu_losses");
  std::vector<std::string> warnings;
  for (const Loss& loss : losses) {
    std::uint64_t count = 0;
    const auto lost = table.counts(loss.column);
    for (const SourceTable::Row& row : table.rows()) count += static_cast<std::uint64_t>(lost[row]);
    if (count > 0)
      warnings.push_back(
          fmt::format("{} {}.", counted(count, "GPU " + std::string(loss.noun)), loss.consequence));
  }
  return warnings;
}

double GpuAmounts::operator[](std::string_view metric) const {
  const auto found = amounts_.find(metric);
  return found != amounts_.end() ? found->second : 0;
}

std::vector<std::pair<std::string_view, double>> GpuAmounts::between(std::string_view start,
                                                                     std::string_view end) const {
  std::vector<std::pair<std::string_view, double>> found;
  for (const auto& [name, amount] : amounts_) {
    if (name.size() >= start.size() + end.size() && name.starts_with(start) && name.ends_with(end))
      found.emplace_back(name.substr(start.size(), name.size() - start.size() - end.size()), amount);
  }
  return found;
}

std::string_view kind_name(GpuWork::Kind kind) { return families.at(index_of(kind)).name; }

std::string GpuWork::sorts() const {
  const std::string start = std::string(families.at(index_of(kind)).metric) + ":";
  std::vector<std::string> found;
  for (const auto& [sort, amount] : amounts.between(start, kind == Kind::wait ? " (sec)" : " (B)"))
    found.emplace_back(sort);
  return joined(found, "+");
}

std::optional<double> GpuWork::per_launch(std::string_view metric) const {
  return amounts[metric] != 0 && count != 0 ? std::optional(amounts[metric] / count) : std::nullopt;
}

std::optional<double> GpuWork::occupancy() const {
  const double most = amounts["GKER:FGP_MAX_ACUMU"];
  return most != 0 ? std::optional(amounts["GKER:FGP_ACT_ACUMU"] / most) : std::nullopt;
}

std::vector<std::pair<std::string_view, double>> stalls_of(const GpuAmounts& amounts) {
  constexpr std::pair<std::string_view, std::string_view> reasons[] = {{"GMEM", "global memory"},
                                                                       {"TMEM", "texture"},
                                                                       {"CMEM", "constant memory"},
                                                                       {"MTHR", "memory throttle"},
                                                                       {"IDEP", "dependency"},
                                                                       {"IFET", "instruction fetch"},
                                                                       {"SYNC", "barrier"},
                                                                       {"PIPE", "busy pipe"},
                                                                       {"NSEL", "not selected"},
                                                                       {"SLP", "sleep"},
                                                                       {"OTHR", "other"}};
  std::vector<std::pair<std::string_view, double>> stalls;
  for (const auto& [code, words] : reasons) {
    const double share = share_of(amounts["GINS:STL_" + std::string(code)], amounts["GINS"]);
    if (share > 0) stalls.emplace_back(words, share);
  }
  std::ranges::stable_sort(stalls, std::greater(), [](const auto& stall) { return stall.second; });
  return stalls;
}

std::vector<GpuCounter> counters_of(const GpuAmounts& amounts) {
  constexpr std::string_view of_ratio = "_ACUMU", of_bytes = " (B)";
  const double seconds = amounts["GCTR (sec)"];
  std::vector<GpuCounter> counters;
  for (const auto& [name, amount] : amounts.between("GCTR:", "")) {
    if (name.ends_with(of_ratio)) {
      counters.push_back(
          {name.substr(0, name.size() - of_ratio.size()), share_of(amount, seconds), Unit::ratio});
    } else {
      const bool is_bytes = name.ends_with(of_bytes);
      counters.push_back({name.substr(0, name.size() - (is_bytes ? of_bytes.size() : 0)), amount,
                          is_bytes ? Unit::bytes : Unit::count, share_of(amount, seconds)});
    }
  }
  return counters;
}

}  // namespace sonde::viewer
