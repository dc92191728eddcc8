// The profiles of a legacy database. legacy_file.cpp reads its tree.
#include <algorithm>
#include <cmath>
#include <set>

#include "prof-db/input/big_endian.hpp"
#include "prof-db/input/legacy_file.hpp"

namespace sonde::prof {
namespace {

constexpr double xml_precision = 2e-5;  // its numbers have six digits

// A .metric-db file: a row for each node.
class Matrix {
 public:
  explicit Matrix(Bytes file) {
    constexpr std::string_view magic = "HPCPROF-metricdb__00.10b";
    if (!as_text(file).starts_with(magic)) throw Error("it is not a .metric-db file of format 00.10");
    BigEndianReader header(file.subspan(magic.size()), "its header");
    rows_ = header.u32();
    width_ = header.u32();
    cells_ = header.take(header.remaining());
    whole_rows_ = width_ == 0 ? 0 : std::min(rows_, size() / width_);
  }

  std::uint64_t size() const { return cells_.size() / sizeof(double); }
  bool is_whole() const { return whole_rows_ == rows_; }
  bool has_column(std::uint32_t column) const { return column < width_; }

  double at(std::uint32_t node_id, std::uint32_t column) const {
    const std::uint64_t row = std::uint64_t{node_id} - 1;
    if (row >= whole_rows_ || !has_column(column)) return 0;
    return BigEndianReader(cells_.subspan((row * width_ + column) * sizeof(double)), "").f64();
  }

 private:
  std::uint64_t rows_ = 0, width_ = 0, whole_rows_ = 0;
  Bytes cells_;
};

// Format 01.01 added a word of flags to the header. The first says that each record has a metric's id too.
template <class Visit>
void for_each_record(Bytes trace, Visit visit) {
  BigEndianReader in(trace, "its trace");
  const std::string_view magic = as_text(in.take(24));
  const bool has_flags = magic == "HPCRUN-trace______01.01b";
  if (!has_flags && magic != "HPCRUN-trace______01.00b") throw Error("its trace has an unknown format");
  const std::size_t extra = has_flags && (in.u64() & 1) != 0 ? sizeof(std::uint32_t) : 0;
  while (in.remaining() > 0) {
    const std::uint64_t time = in.u64();
    visit(time, in.u32());
    in.take(extra);
  }
}

}  // namespace

Measurement LegacyExperiment::without_values() const {
  return {.process = {.program = title_}, .labels = labels_, .profiles = {{.frames = frames_}}};
}

// A node's own cost is what its children leave of its inclusive cost, if that is more than rounding can
// explain.
void LegacyExperiment::add_metric(Measurement& measurement, const Column& column,
                                  const std::vector<double>& stored, double precision,
                                  std::span<const double> shares) const {
  const auto metric = static_cast<std::uint16_t>(measurement.metrics.size());
  measurement.metrics.push_back({.name = column.name, .position = metric});
  std::vector<double> own = stored;
  for (std::size_t node = 1; column.is_inclusive && node < nodes_.size(); ++node)
    own[nodes_[node].parent] -= stored[node];
  for (std::size_t node = 1; node < nodes_.size(); ++node) {
    if (own[node] <= std::abs(stored[node]) * precision && std::isfinite(stored[node])) continue;
    const double amount = own[node] * column.scale * (shares.empty() ? 1 : shares[node]);
    measurement.profiles.front().values.push_back(
        {.frame = nodes_[node].frame, .metric = metric, .amount = amount});
  }
}

Measurement LegacyExperiment::from_file(Bytes metric_db) const {
  const Matrix matrix(metric_db);
  Measurement result = without_values();
  if (!matrix.is_whole()) result.damage = "it is cut short";
  std::vector<double> inclusive(nodes_.size());
  for (const Column& column : file_columns_) {
    if (!matrix.has_column(column.id)) result.damage = "it lacks a metric";
    for (std::size_t node = 1; node < nodes_.size(); ++node)
      inclusive[node] = matrix.at(nodes_[node].id, column.id);
    add_metric(result, column, inclusive, 1e-12);
    // Nodes that share a row could otherwise make a small file fill the memory.
    if (result.profiles.front().values.size() > matrix.size())
      throw Error("it does not fit its experiment.xml");
  }
  return result;
}

Measurement LegacyExperiment::from_xml(std::optional<LegacyThread> thread,
                                       std::span<const double> shares) const {
  Measurement result = without_values();
  for (const Column& column : xml_columns_) {
    if (column.thread != thread) continue;
    std::vector<double> stored(nodes_.size());
    if (const auto values = xml_values_.find(column.id); values != xml_values_.end()) {
      for (const auto& [node, value] : values->second) stored[node] = value;
    }
    add_metric(result, column, stored, xml_precision, shares);
  }
  return result;
}

std::vector<LegacyThread> LegacyExperiment::threads_in_xml() const {
  std::set<LegacyThread> threads;
  for (const Column& column : xml_columns_) {
    if (column.thread) threads.insert(*column.thread);
  }
  return {threads.begin(), threads.end()};
}

double LegacyExperiment::share_of_sum(Bytes metric_db) const {
  const Matrix matrix(metric_db);
  for (const Column& sums : xml_columns_) {
    const auto column = std::ranges::find(file_columns_, sums.name, &Column::name);
    const auto values = xml_values_.find(sums.id);
    if (sums.thread || !sums.is_inclusive || column == file_columns_.end() || values == xml_values_.end())
      continue;
    double part = 0, whole = 0;
    for (const auto& [node, value] : values->second) {
      if (node == 0 || nodes_[node].parent != 0) continue;
      part += matrix.at(nodes_[node].id, column->id) * column->scale;
      whole += value * sums.scale;
    }
    if (whole > 0) return part / whole;
  }
  return NAN;
}

void LegacyExperiment::add_trace(Bytes trace, Measurement& measurement) const {
  std::vector<TracePoint>& points = measurement.profiles.front().trace;
  const auto tick_ns = static_cast<std::uint64_t>(std::max(1.0, std::round(1e9 / ticks_per_second_)));
  try {
    for_each_record(trace, [&](std::uint64_t time, std::uint32_t id) {
      const auto node = traced_nodes_.find(id);
      points.push_back({time * tick_ns, node != traced_nodes_.end() ? nodes_[node->second].frame : 0});
    });
  } catch (const Error& error) {
    measurement.damage = error.what();
  }
  sort_by_time(points);
}

void LegacyExperiment::count_samples(Bytes trace, SampleCounts& counts) const {
  counts.resize(nodes_.size());
  try {
    for_each_record(trace, [&](std::uint64_t /*time*/, std::uint32_t id) {
      if (const auto node = traced_nodes_.find(id); node != traced_nodes_.end())
        ++counts[nodes_[node->second].procedure];
    });
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): add_trace names the damage
  }
}

// A trace names the procedure of each sample, but not its line. A procedure that no trace has goes by the
// samples beneath its nearest ancestor that has some.
std::vector<double> LegacyExperiment::shares(SampleCounts own, SampleCounts all, std::size_t threads) const {
  own.resize(nodes_.size());
  all.resize(nodes_.size());
  SampleCounts own_below = own, all_below = all;
  for (std::size_t node = nodes_.size() - 1; node > 0; --node) {
    own_below[nodes_[node].parent] += own_below[node];
    all_below[nodes_[node].parent] += all_below[node];
  }
  std::vector<double> result(nodes_.size()), below(nodes_.size(), 1 / static_cast<double>(threads));
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    const std::uint32_t procedure = nodes_[node].procedure;
    below[node] = all_below[node] > 0 ? own_below[node] / all_below[node] : below[nodes_[node].parent];
    result[node] = all[procedure] > 0 ? own[procedure] / all[procedure] : below[node];
  }
  return result;
}

}  // namespace sonde::prof
