#include "tests/prof-db/simulated_job.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "common/id.hpp"
#include "common/schema/mpi.hpp"
#include "common/schema/time.hpp"
#include "prof-db/input/readers.hpp"

namespace sonde::testing {

namespace fs = std::filesystem;
using namespace schema::mpi;

namespace {

constexpr std::uint64_t start_ns = 1'700'000'000'123'456'789, posting_ns = 100, latency_ns = 2000;
constexpr std::uint64_t world = 1;
constexpr std::uint32_t main_node = 2, first_node = 3, most_nodes = 20;
constexpr int halo_tag = 99;

using ByNode = std::array<std::uint64_t, most_nodes>;

}  // namespace

struct SimulatedJob::Arrival {
  std::uint64_t time_ns = start_ns;
  ByNode path{};
};

struct SimulatedJob::Rank {
  Arrival now;
  ByNode times{}, ready{};
  std::array<std::uint64_t, part_names.size()> waited{};
  std::map<std::tuple<Kind, std::int32_t, int>, std::uint32_t> numbers;
  measurement::MpiRecord record;
};

SimulatedJob::SimulatedJob(std::uint32_t ranks) : ranks_(ranks) {}
SimulatedJob::~SimulatedJob() = default;

std::uint32_t SimulatedJob::node_of(const std::string& function) {
  const std::size_t index = std::ranges::find(functions_, function) - functions_.begin();
  if (index == functions_.size()) functions_.push_back(function);
  return first_node + index;
}

SimulatedJob::Arrival SimulatedJob::arrival(std::uint32_t rank) const { return ranks_[rank].now; }

void SimulatedJob::lack_core(std::uint32_t rank, const std::string& function, double seconds) {
  const std::uint64_t ns = std::llround(seconds * 1e9);
  ranks_[rank].now.time_ns += ns;
  ranks_[rank].ready.at(node_of(function)) += ns;
}

void SimulatedJob::compute(std::uint32_t rank, const std::string& function, double seconds) {
  Rank& own = ranks_[rank];
  const std::uint32_t node = node_of(function);
  const std::uint64_t ns = std::llround(seconds * 1e9);
  if (ns == 0) return;
  own.record.samples.push_back({own.now.time_ns + ns / 2, ns, 0, node});
  own.now.time_ns += ns;
  own.now.path.at(node) += ns;
  own.times.at(node) += ns;
}

std::uint32_t SimulatedJob::call(std::uint32_t rank, const std::string& function, const Arrival* awaited,
                                 Part part) {
  Rank& own = ranks_[rank];
  const std::uint32_t node = node_of(function);
  const std::uint64_t entry_ns = own.now.time_ns, transfer_ns = awaited != nullptr ? latency_ns : posting_ns;
  if (awaited != nullptr && awaited->time_ns > entry_ns) {
    own.waited.at(index_of(part)) += awaited->time_ns - entry_ns;
    own.now = *awaited;
  }
  own.now.time_ns += transfer_ns;
  own.now.path.at(node) += transfer_ns;
  own.times.at(node) += own.now.time_ns - entry_ns;
  own.record.calls.push_back({entry_ns, own.now.time_ns, 0, node,
                              part == Part::unmatched ? CallKind::unmatched : CallKind::ordinary});
  return own.record.calls.size() - 1;
}

void SimulatedJob::post(std::uint32_t rank, Operation operation, std::uint32_t call) {
  Rank& own = ranks_[rank];
  if (!is_collective(operation.kind))
    operation.number = own.numbers[{operation.kind, operation.peer, operation.tag}]++;
  operation.posted_ns = own.record.calls[call].entry_ns;
  operation.posted_by = operation.completed_by = call;
  own.record.operations.push_back(operation);
}

void SimulatedJob::message(std::uint32_t from, std::uint32_t to, int tag, bool is_synchronous) {
  const Arrival sender = arrival(from), receiver = arrival(to);
  post(from, {.communicator = world, .peer = static_cast<std::int32_t>(to), .tag = tag, .kind = Kind::send},
       call(from, "MPI_Send", is_synchronous ? &receiver : nullptr, Part::late_receiver));
  post(to,
       {.communicator = world, .peer = static_cast<std::int32_t>(from), .tag = tag, .kind = Kind::receive},
       call(to, "MPI_Recv", &sender, Part::late_sender));
}

void SimulatedJob::exchange_halos() {
  const auto size = static_cast<std::int32_t>(ranks_.size());
  std::vector<Arrival> latest(size);
  std::vector<std::size_t> first_operations;
  for (std::int32_t rank = 0; rank < size; ++rank) {
    first_operations.push_back(ranks_[rank].record.operations.size());
    for (const Kind kind : {Kind::receive, Kind::send}) {
      for (const std::int32_t peer : {rank - 1, rank + 1}) {
        if (peer < 0 || peer == size) continue;
        if (kind == Kind::send && arrival(rank).time_ns > latest[peer].time_ns) latest[peer] = arrival(rank);
        post(rank, {.communicator = world, .peer = peer, .tag = halo_tag, .kind = kind},
             call(rank, kind == Kind::send ? "MPI_Isend" : "MPI_Irecv", nullptr, Part::transfer));
      }
    }
  }
  for (std::int32_t rank = 0; rank < size; ++rank) {
    const std::uint32_t wait = call(rank, "MPI_Waitall", &latest[rank], Part::late_sender);
    for (Operation& operation : std::span(ranks_[rank].record.operations).subspan(first_operations[rank]))
      operation.completed_by = wait;
  }
}

void SimulatedJob::collective(Kind kind, std::vector<std::uint32_t> members, std::uint32_t root) {
  if (members.empty()) {
    members.resize(ranks_.size());
    std::iota(members.begin(), members.end(), 0);
  }
  auto& [name, count] = communicators_.try_emplace(members, communicators_.size() + 1, 0).first->second;
  const auto size = static_cast<std::int32_t>(members.size());
  std::vector<Arrival> arrivals;
  arrivals.reserve(size);
  for (const std::uint32_t rank : members) arrivals.push_back(arrival(rank));
  const Arrival* last = &*std::ranges::max_element(arrivals, {}, &Arrival::time_ns);
  for (std::int32_t place = 0; place < size; ++place) {
    Operation operation{.communicator = name, .tag = size, .number = count, .kind = kind};
    const auto pass = [&](const std::string& function, const Arrival* awaited, std::int32_t peer) {
      operation.peer = peer;
      post(members[place], operation, call(members[place], function, awaited, Part::collective));
    };
    const auto root_rank = static_cast<std::int32_t>(members[root]);
    if (kind == Kind::all_to_all) pass("MPI_Allreduce", last, no_peer);
    if (kind == Kind::from_root) pass("MPI_Bcast", &arrivals[root], root_rank);
    if (kind == Kind::to_root) pass("MPI_Reduce", std::cmp_equal(place, root) ? last : nullptr, root_rank);
    if (kind == Kind::scan)
      pass("MPI_Scan",
           &*std::ranges::max_element(std::span(arrivals).first(place + 1), {}, &Arrival::time_ns), place);
    if (kind == Kind::neighbour)
      pass("MPI_Neighbor_allgather", &arrivals[(place + 1) % size],
           static_cast<std::int32_t>(members[(place + 1) % size]));
  }
  ++count;
}

void SimulatedJob::fence() {
  const Arrival last =
      std::ranges::max_element(ranks_, {}, [](const Rank& rank) { return rank.now.time_ns; })->now;
  for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) {
    call(rank, "MPI_Win_fence", &last, Part::unmatched);
    ++ranks_[rank].record.losses.one_sided;
  }
}

double SimulatedJob::elapsed() const {
  double sum = 0;
  for (const auto& [function, seconds] : critical_path()) sum += seconds;
  return sum;
}

double SimulatedJob::waited(std::uint32_t rank, Part part) const {
  return static_cast<double>(ranks_[rank].waited.at(index_of(part))) / 1e9;
}

SimulatedJob::Seconds SimulatedJob::critical_path() const {
  const Arrival& last =
      std::ranges::max_element(ranks_, {}, [](const Rank& rank) { return rank.now.time_ns; })->now;
  Seconds seconds;
  for (std::size_t index = 0; index < functions_.size(); ++index)
    seconds[functions_[index]] = static_cast<double>(last.path.at(first_node + index)) / 1e9;
  return seconds;
}

SimulatedJob::Seconds SimulatedJob::mean_times() const {
  Seconds seconds;
  for (const Rank& rank : ranks_) {
    for (std::size_t index = 0; index < functions_.size(); ++index)
      seconds[functions_[index]] +=
          static_cast<double>(rank.times.at(first_node + index)) / 1e9 / static_cast<double>(ranks_.size());
  }
  return seconds;
}

std::size_t SimulatedJob::calls() const {
  return std::transform_reduce(ranks_.begin(), ranks_.end(), std::size_t{0}, std::plus(),
                               [](const Rank& rank) { return rank.record.calls.size(); });
}

class SimulatedJob::Input : public prof::Input {
 public:
  Input(const SimulatedJob& job, Measuring measuring)
      : prof::Input("simulated"), job_(job), measuring_(std::move(measuring)) {}

  std::vector<fs::path> files() const override {
    std::vector<fs::path> names;
    for (std::uint32_t rank = 0; rank < job_.ranks_.size(); ++rank) {
      if (std::ranges::count(measuring_.absent, rank) == 0) names.emplace_back(std::to_string(rank));
    }
    return names;
  }

  prof::Survey survey(const fs::path& file) const override {
    return {.run = "simulated", .rank = rank_of(file)};
  }

  prof::Measurement read(const fs::path& file, bool /*with_traces*/) const override {
    const std::uint32_t rank = rank_of(file);
    const Rank& own = job_.ranks_[rank];
    measurement::Process process{.run = "simulated",
                                 .rank = rank,
                                 .rank_count = static_cast<std::uint32_t>(job_.ranks_.size()),
                                 .has_rank = true,
                                 .host = "node" + std::to_string(rank / measuring_.ranks_on_host),
                                 .start_ns = start_ns,
                                 .modules = {{.path = "/no/such/libmpi.so"}},
                                 .names = {{"main", "/no/such/app.c", 1}},
                                 .mpi = record_of(rank)};
    process.status.ending = measurement::Ending::exit;
    process.status.updated_ns = own.now.time_ns;
    std::vector metrics{metric_of(schema::TimePart::cpu), schema::mpi::time};
    if (own.ready != ByNode{}) metrics.push_back(metric_of(schema::TimePart::ready));
    for (const schema::Metric& metric : metrics)
      process.metrics.push_back({.name = std::string(metric.name),
                                 .scale = 1e-9,
                                 .sampled = is_clock(metric.role),
                                 .role = metric.role,
                                 .unit = metric.unit});

    constexpr std::uint64_t period_ns = 5'000'000;
    const std::uint64_t samples = (own.now.time_ns - start_ns) / period_ns;
    measurement::Profile& profile = process.profiles.emplace_back(measurement::Profile{
        .counters = {.threads = 1},
        .samples_by_metric = {samples, 0},
        .nodes = {
            {},
            {0, measurement::NodeKind::entry, static_cast<std::uint32_t>(measurement::Entry::main_thread)},
            {1, measurement::NodeKind::named, 0, 2}}});
    profile.samples_by_metric.resize(metrics.size());
    profile.counters.samples = profile.counters.whole = samples;
    for (const std::string& function : job_.functions_) {
      const auto node = static_cast<std::uint32_t>(profile.nodes.size());
      const bool is_mpi = function.starts_with("MPI_");
      profile.nodes.push_back(
          {main_node, measurement::NodeKind::named, static_cast<std::uint32_t>(process.names.size())});
      process.names.push_back(
          {function, is_mpi ? "/no/such/mpi4py/MPI.py" : "/no/such/app.c", is_mpi ? 0 : 10 * node});
      profile.values.push_back({node, is_mpi ? 1U : 0U, own.times.at(node)});
      if (own.ready.at(node) > 0) profile.values.push_back({node, 2, own.ready.at(node)});
    }
    // MPI spins while it waits.
    for (const measurement::Value& value : std::vector(profile.values)) {
      if (value.metric != 1) continue;
      profile.values.push_back({static_cast<std::uint32_t>(profile.nodes.size()), 0, value.amount});
      profile.nodes.push_back({value.node, measurement::NodeKind::code, 0, 0x10});
    }
    return prof::convert_process(std::move(process), file);
  }

 private:
  static std::uint32_t rank_of(const fs::path& file) { return std::stoul(file); }

  measurement::MpiRecord record_of(std::uint32_t rank) const {
    measurement::MpiRecord record = job_.ranks_[rank].record;
    record.rank = rank;
    record.size = job_.ranks_.size();
    record.application = {start_ns, job_.ranks_[rank].now.time_ns};
    record.is_finalized = rank != 0 || measuring_.recorded_of_first == 1;
    if (!record.is_finalized) {
      record.calls.resize(
          std::llround(measuring_.recorded_of_first * static_cast<double>(record.calls.size())));
      record.application.to_ns = record.calls.back().exit_ns;
      std::erase_if(record.operations,
                    [&](const Operation& one) { return one.completed_by >= record.calls.size(); });
      std::erase_if(record.samples,
                    [&](const Sample& one) { return one.time_ns > record.application.to_ns; });
    }

    std::mt19937_64 random(rank / measuring_.ranks_on_host);
    std::uniform_real_distribution<double> either_way(-1, 1);
    const double skew_ns = either_way(random) * measuring_.most_skew * 1e9,
                 drift = either_way(random) * measuring_.most_drift;
    const auto shift = [&](auto&... times) {
      ((times += std::llround(skew_ns + drift * static_cast<double>(times - start_ns))), ...);
    };
    shift(record.application.from_ns, record.application.to_ns);
    for (Call& call : record.calls) shift(call.entry_ns, call.exit_ns);
    for (Operation& operation : record.operations) shift(operation.posted_ns);
    for (Sample& sample : record.samples) shift(sample.time_ns);

    record.stratum_bits = measuring_.stratum_bits;
    Span stratum = stratum_at(record.application.from_ns, record.stratum_bits);
    const auto keep = [&](Span span) {
      if (!record.kept.empty() && record.kept.back().to_ns == span.from_ns)
        span.from_ns = record.kept.back().from_ns, record.kept.pop_back();
      record.kept.push_back(span);
    };
    keep({0, stratum.from_ns});
    for (; stratum.from_ns < record.application.to_ns;
         stratum = stratum_at(stratum.to_ns, record.stratum_bits)) {
      Span window = stratum;
      for (unsigned done = rank % 2; done < measuring_.halvings; ++done) window = surviving_half(window);
      keep(window);
    }
    keep({stratum.from_ns, UINT64_MAX});
    return record;
  }

  const SimulatedJob& job_;
  Measuring measuring_;
};

prof::Inputs SimulatedJob::inputs(const Measuring& measuring) const {
  prof::Inputs all;
  all.push_back(std::make_unique<Input>(*this, measuring));
  return all;
}

}  // namespace sonde::testing
