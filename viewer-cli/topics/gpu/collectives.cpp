#include "viewer-cli/topics/gpu/collectives.hpp"

#include <algorithm>
#include <unordered_map>

#include "viewer-cli/model/source_table.hpp"

namespace sonde::viewer {
namespace {

using schema::nccl::CollectiveRow;
using schema::nccl::Operation;
using schema::nccl::SampleRow;

// The same collectives, as all their ranks see them: a communicator, an operation and a line.
using SeriesKey = std::tuple<std::uint64_t, Operation, HostCall>;

struct MemberTimes {
  double count = 0, bytes = 0, seconds = 0, exposed = 0;
  double sampled = 0;
  std::map<std::uint32_t, double> sampled_waits;  // by the rank that was late

  double sampled_waiting() const {
    double sum = 0;
    for (const auto& [rank, ns] : sampled_waits) sum += ns;
    return sum;
  }
};

struct CollectiveSeries {
  double ranks = 0;
  std::map<std::pair<std::uint32_t, std::uint32_t>, MemberTimes> members;  // by rank and device
};

class CollectiveReader {
 public:
  explicit CollectiveReader(const Analysis& analysis) : analysis_(analysis) {}

  std::vector<GpuCollective> read() {
    read_totals();
    read_samples();
    std::map<std::tuple<Operation, HostCall, double>, GpuCollective> merged;
    for (const auto& [key, series] : series_) {
      const auto& [communicator, operation, from] = key;
      add(series,
          merged.try_emplace({operation, from, series.ranks}, GpuCollective{operation, from, series.ranks})
              .first->second);
    }
    std::vector<GpuCollective> all;
    all.reserve(merged.size());
    for (auto& [key, collective] : merged) all.push_back(std::move(collective));
    std::ranges::stable_sort(all, std::greater(), &GpuCollective::seconds);
    return all;
  }

 private:
  template <class Row>
  std::pair<CollectiveSeries&, MemberTimes&> place_of(const Row& row) {
    const Operation operation =
        id_at<Operation>(std::min<std::uint64_t>(row.exact.operation, index_of(Operation::Other)));
    CollectiveSeries& series =
        series_[{row.exact.communicator, operation, launching_call(analysis_, row.node)}];
    return {series, series.members[{row.thread->rank, device_of(analysis_, *row.thread).value_or(0)}]};
  }

  // The exposed time is known for a kernel's call path, which may have several operations.
  void read_totals() {
    const auto costs_of = [&](const schema::Metric& metric) {
      const auto found = analysis_.experiment().metric_named(metric.name);
      return found ? analysis_.inclusive(*found, analysis_.threads())
                   : std::vector<double>(analysis_.tree().size());
    };
    const std::vector<double> times = costs_of(schema::nccl::time),
                              exposed = costs_of(schema::nccl::exposed_time);
    for_each_row<CollectiveRow>(analysis_, [&](const auto& row) {
      const auto [series, member] = place_of(row);
      series.ranks = row.ranks;
      member.count += row.count;
      member.bytes += row.bytes;
      member.seconds += row.ns * seconds_per_ns;
      member.exposed += row.ns * seconds_per_ns * share_of(exposed[row.node], times[row.node]);
    });
  }

  void read_samples() {
    struct Latest {
      double ns;
      std::uint32_t rank;
      std::size_t members = 0;
    };
    std::unordered_map<std::uint64_t, Latest> by_key;
    for_each_row<SampleRow>(analysis_, [&](const auto& row) {
      Latest& latest = by_key.try_emplace(row.exact.key, Latest{row.ns, row.thread->rank}).first->second;
      if (row.ns < latest.ns) latest = {row.ns, row.thread->rank, latest.members};
      ++latest.members;
    });
    for_each_row<SampleRow>(analysis_, [&](const auto& row) {
      const auto [series, member] = place_of(row);
      const Latest& latest = by_key.at(row.exact.key);
      if (latest.members < series.members.size()) return;
      member.sampled += row.ns;
      if (row.ns > latest.ns) member.sampled_waits[latest.rank] += row.ns - latest.ns;
    });
  }

  static void add(const CollectiveSeries& series, GpuCollective& collective) {
    const bool is_spread =
        collective.operation == Operation::AllGather || collective.operation == Operation::ReduceScatter;
    const auto mean_of = [](const auto& member) {
      return share_of(member.second.seconds, member.second.count);
    };
    const auto& least = *std::ranges::min_element(series.members, {}, mean_of);
    for (const auto& [who, member] : series.members) {
      collective.count += member.count;
      collective.bytes +=
          member.bytes * (is_spread ? std::max(series.ranks, static_cast<double>(series.members.size())) : 1);
      collective.seconds += member.seconds;
      collective.exposed += member.exposed;
      if (!needs_all(collective.operation)) continue;
      const double transfer = mean_of(least) * member.count *
                              (1 - share_of(least.second.sampled_waiting(), least.second.sampled));
      const double waiting = member.seconds - transfer;
      if (waiting < seconds_per_ns) continue;
      collective.waiting += waiting;
      if (member.sampled_waits.empty()) collective.awaited[least.first.first] += waiting;
      for (const auto& [rank, ns] : member.sampled_waits)
        collective.awaited[rank] += waiting * share_of(ns, member.sampled_waiting());
    }
  }

  const Analysis& analysis_;
  std::map<SeriesKey, CollectiveSeries> series_;
};

}  // namespace

double GpuCollective::bus_bandwidth() const {
  if (!needs_all(operation)) return bandwidth();
  return bandwidth() * share_of(ranks - 1, ranks) * (operation == Operation::AllReduce ? 2 : 1);
}

std::optional<std::uint32_t> GpuCollective::latest_rank() const {
  if (awaited.empty()) return std::nullopt;
  return std::ranges::max_element(awaited, {}, [](const auto& entry) { return entry.second; })->first;
}

std::vector<GpuCollective> read_gpu_collectives(const Analysis& analysis) {
  if (!has_rows<CollectiveRow>(analysis.experiment())) return {};
  return CollectiveReader(analysis).read();
}

}  // namespace sonde::viewer
