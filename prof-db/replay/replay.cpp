#include "prof-db/replay/replay.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/id.hpp"
#include "common/parallel.hpp"
#include "common/progress.hpp"
#include "common/schema/nccl.hpp"
#include "prof-db/replay/charges.hpp"
#include "prof-db/replay/exchange.hpp"
#include "prof-db/replay/nccl_record.hpp"
#include "prof-db/replay/net_delay.hpp"

namespace sonde::prof {
namespace replay {
namespace {

namespace mpi = schema::mpi;

constexpr std::uint64_t bytes_for_call = 250;  // with its operations, while it is replayed
constexpr std::size_t most_drawn = 200'000;    // messages, and legs of the path, in a whole database
constexpr std::uint32_t first_position = 2 * measurement::max_metrics;  // after all that were measured

std::uint64_t whole_ns(double ns) {
  return std::llround(std::clamp(ns, 0.0, static_cast<double>(end_of_time)));
}

// What the replay adds to a profile.
struct Derived {
  std::vector<Value> values;
  std::vector<TablePart> tables;
};
using DerivedByThread = std::map<std::uint32_t, Derived>;

template <class Row>
void add_row(Derived& profile, const Row& row) {
  if (profile.tables.empty() || profile.tables.back().name != Row::table) {
    TablePart& table = profile.tables.emplace_back(TablePart{.name = std::string(Row::table)});
    for (const std::string_view name : Row::number_names) {
      table.columns.emplace_back(name);
      table.types.push_back(name == schema::context_column ? measurement::ColumnType::context
                                                           : measurement::ColumnType::number);
    }
  }
  TablePart& table = profile.tables.back();
  ++table.rows;
  for (const std::uint64_t number : std::bit_cast<std::array<std::uint64_t, Row::number_names.size()>>(row))
    table.numbers.push_back(number);
}

// One world's way through the team.
class WorldReplay {
 public:
  struct Own {
    const Replay::Rank* rank;
    std::size_t slice;
  };

  WorldReplay(const Job& job, Collection& collection, const Spool& records, const World& world,
              std::size_t number, std::vector<Own> own)
      : job_(job),
        collection_(collection),
        records_(records),
        world_(world),
        number_(number),
        own_(std::move(own)),
        slices_(job, "slices", world.members.size()),
        accounts_(job, "accounts", world.windows.size()) {}

  void cut_records() {
    std::vector<Span> spans;
    spans.reserve(world_.windows.size());
    for (const Window& window : world_.windows) spans.push_back(window.span);
    for_each_own([&](const Own& own) {
      auto whole = unpack<Slice>(records_.read(own.rank->slice));
      whole.host = world_.members[own.slice].host;
      whole.shared_nodes = shared_nodes(nodes_of(own));
      std::vector<std::string> cells;
      for (const Slice& slice : cut(whole, spans)) cells.push_back(pack(slice));
      slices_.write_row(own.slice, cells);
    });
    slices_.finish_writing();
  }

  // Members take neighbouring windows, so the totals are added in the same order on any team.
  void replay_windows(std::size_t drawn) {
    const std::size_t count = world_.windows.size();
    const std::size_t first = count * job_.team.member() / job_.team.size();
    std::vector<Totals> totals(count * (job_.team.member() + 1) / job_.team.size() - first);
    const std::uint64_t largest =
        bytes_for_call * std::ranges::max(world_.windows, {}, &Window::calls).calls + 1;
    const unsigned threads = job_.settings.threads;
    const unsigned at_once = std::clamp<std::uint64_t>(job_.settings.memory / largest, 1, threads);
    const ReplayOptions options{world_.absent_ranks == 0, (drawn + count - 1) / count, threads / at_once};
    job_.team.together([&] {
      Progress progress(is_nccl() ? "replaying NCCL's kernels" : "replaying MPI calls", totals.size(),
                        job_.log.shows_progress());
      parallel_for(totals.size(), at_once, [&](std::size_t index, unsigned) {
        WindowAccount account =
            replay_window(column<Slice>(slices_, world_.members.size(), first + index, options.threads),
                          world_.windows[first + index], options);
        std::vector<std::string> cells(account.ranks.size());
        parallel_for_light(cells.size(), options.threads,
                           [&](std::size_t rank, unsigned) { cells[rank] = pack(account.ranks[rank]); });
        accounts_.write_row(first + index, cells);
        totals[index] = std::move(account.totals);
        progress.advance();
      });
    });
    accounts_.finish_writing();
    job_.team.gather(totals);
    if (job_.team.leads()) {
      for (const Totals& window : totals) totals_.add(window);
    }
    job_.team.broadcast(totals_);
  }

  void charge_ranks(MetricSet& metrics) {
    std::vector<std::uint16_t> numbers;
    job_.team.together([&] { numbers = metrics.absorb(derived_metrics()); });
    NetDelay delay;
    for_each_own([&](const Own& own) {
      const Nodes nodes = nodes_of(own);
      Charges charges;
      charge_gaps(accounts_of(own), nodes, shared_nodes(nodes), totals_, world_, charges);
      for (const auto& [place, ns] : charges.ns) delay.add(frame_of(nodes, place.second), ns[delay_metric]);
    });
    delay.settle(job_.team, collection_.frames.frames);
    for_each_own([&](const Own& own) {
      const Nodes nodes = nodes_of(own);
      const std::vector<RankAccount> windows = accounts_of(own);
      Charges charges;
      charge_calls(windows, nodes, totals_, charges);
      charge_gaps(windows, nodes, shared_nodes(nodes), totals_, world_, charges);
      DerivedByThread derived;
      add_values(nodes, charges, delay, numbers, derived);
      add_rows(*own.rank, nodes, charges, windows, derived);
      for (const auto& [thread, profile] : derived)
        collection_.spool->add_derived(collection_.profiles[own.rank->first_profile + thread], profile.values,
                                       profile.tables);
    });
  }

 private:
  bool is_nccl() const { return world_.library == Library::nccl; }
  bool has_path() const { return has_critical_path(totals_, world_.absent_ranks); }

  std::vector<Metric> derived_metrics() const {
    const auto& parts = is_nccl() ? schema::nccl::part_metrics : mpi::part_metrics;
    std::vector<schema::Metric> known(parts.begin(), parts.end());
    if (has_path()) known.insert(known.end(), {mpi::critical_path, mpi::delay, mpi::balanced_path});
    std::vector<Metric> described;
    described.reserve(known.size());
    for (const schema::Metric& metric : known) {
      described.push_back(
          {.name = std::string(metric.name),
           .position = static_cast<std::uint32_t>(first_position + described.size()),
           .description = std::string(metric.name),
           .event = is_nccl() ? "NCCL" : "MPI",
           .visibility = described.size() == balanced_metric ? Visibility::hidden : Visibility::shown,
           .role = metric.role,
           .unit = metric.unit});
    }
    return described;
  }

  template <class Work>
  void for_each_own(Work work) {
    job_.team.together([&] {
      parallel_for(own_.size(), job_.settings.threads,
                   [&](std::size_t index, unsigned) { work(own_[index]); });
    });
  }

  template <class Cell>
  static std::vector<Cell> column(const Exchange& exchange, std::size_t rows, std::size_t number,
                                  unsigned threads) {
    std::vector<Exchange::Reader> readers;
    while (readers.size() < threads) readers.emplace_back(exchange);
    std::vector<Cell> cells(rows);
    parallel_for_light(rows, threads, [&](std::size_t row, unsigned worker) {
      cells[row] = unpack<Cell>(readers[worker].read(row, number));
    });
    return cells;
  }

  Nodes nodes_of(const Own& own) const { return unpack<Nodes>(records_.read(own.rank->nodes)); }

  std::vector<RankAccount> accounts_of(const Own& own) const {
    return column<RankAccount>(accounts_, world_.windows.size(), own.slice, 1);
  }

  // Among the whole job's.
  std::uint32_t frame_of(const Nodes& nodes, std::uint32_t node) const {
    return collection_.frame_numbers[nodes.frames[node]];
  }

  std::vector<std::uint32_t> shared_nodes(const Nodes& nodes) const {
    std::vector<std::uint32_t> shared(nodes.callers.size());
    for (std::size_t node = 0; node < shared.size(); ++node) shared[node] = frame_of(nodes, node);
    return shared;
  }

  void add_values(const Nodes& nodes, const Charges& charges, const NetDelay& delay,
                  std::span<const std::uint16_t> metrics, DerivedByThread& profiles) const {
    for (auto [place, ns] : charges.ns) {
      const auto [thread, node] = place;
      ns[delay_metric] = delay.of(frame_of(nodes, node), ns[delay_metric]);
      for (std::size_t metric = 0; metric < metrics.size(); ++metric) {
        if (node != 0 && ns[metric] > 0)
          profiles[thread].values.push_back(
              {.frame = nodes.frames[node], .metric = metrics[metric], .amount = ns[metric] / 1e9});
      }
    }
  }

  void add_rows(const Replay::Rank& rank, const Nodes& nodes, const Charges& charges,
                std::span<const RankAccount> windows, DerivedByThread& profiles) const {
    const mpi::Losses& losses = rank.losses;
    add_row(profiles[rank.thread],
            mpi::ReplayRow{number_, world_.absent_ranks,
                           whole_ns(totals_.share > 0 ? totals_.elapsed_ns / totals_.share : 0),
                           whole_ns(totals_.replayed_ns), has_path() ? 1U : 0U, whole_ns(charges.useful.ns),
                           whole_ns(charges.useful.on_path_ns), losses.one_sided, losses.file, losses.other,
                           losses.unnumbered, losses.unrecorded});
    for (const auto& [place, part, awaited, ns] : charges.waits) {
      add_row(profiles[place.first],
              mpi::WaitRow{nodes.frames[place.second], index_of(part), awaited != nobody ? 1U : 0U,
                           awaited != nobody ? world_.members[awaited].database_rank : 0, whole_ns(ns)});
    }
    for (const RankAccount& window : has_path() ? windows : windows.first(0)) {
      for (const auto& [thread, span] : window.path)
        add_row(profiles[thread], mpi::PathRow{span.from_ns, span.to_ns});
    }
    for (const RankAccount& window : windows) {
      for (const RankAccount::Received& message : window.messages) {
        add_row(profiles[message.thread],
                mpi::MessageRow{world_.members[message.sender].first_profile + message.sender_thread,
                                message.sent_ns, message.received_ns});
      }
    }
  }

  const Job& job_;
  Collection& collection_;
  const Spool& records_;
  const World& world_;
  std::size_t number_;
  std::vector<Own> own_;
  Exchange slices_, accounts_;
  Totals totals_;
};

}  // namespace
}  // namespace replay

Replay::Replay(const Job& job, std::size_t files)
    : job_(job),
      records_(job.scratch / ("records-" + std::to_string(job.team.member()))),
      ranks_(files),
      applicants_(files) {}

void Replay::take_record(std::size_t index, const PlannedFile& file, Measurement& measurement,
                         std::span<const std::vector<std::uint32_t>> frame_numbers) {
  const ProcessFacts& process = measurement.process;
  const auto add = [&](replay::Library library, replay::MpiRecord record,
                       std::span<const replay::Nodes::TimeInCalls> times, std::vector<replay::Seat> seats) {
    const replay::Nodes nodes = replay::number_nodes(record, times, measurement, frame_numbers);
    replay::Applicant applicant{.run = process.run,
                                .host = process.host,
                                .first_rank = file.placement.first_rank,
                                .rank = record.rank,
                                .size = record.size,
                                .database_rank = process.rank,
                                .ready_seconds = nodes.ready_seconds,
                                .coverage = replay::coverage_of(record),
                                .library = library};
    for (const auto& time : times) applicant.seconds_in_calls += time.seconds;
    applicants_[index].push_back(std::move(applicant));

    Rank rank{.losses = record.losses,
              .nodes = records_.add(pack(nodes)),
              .thread = library == replay::Library::nccl ? record.calls.front().thread : 0};
    replay::Slice slice = replay::whole_slice(std::move(record));
    slice.seats = std::move(seats);
    rank.slice = records_.add(pack(slice));
    ranks_[index].push_back(rank);
  };
  if (measurement.mpi && !measurement.profiles.empty())
    add(replay::Library::mpi, *std::exchange(measurement.mpi, std::nullopt),
        replay::times_in_mpi(measurement), {});
  // NCCL knows of no world, so the ranks are the launcher's.
  const std::uint32_t first = file.placement.first_rank;
  if (auto nccl = replay::take_nccl_record(measurement); nccl && process.rank_count > first) {
    nccl->record.rank = process.rank - first;
    nccl->record.size = process.rank_count - first;
    add(replay::Library::nccl, std::move(nccl->record), nccl->times, std::move(nccl->seats));
  }
}

// Also tells each rank its first profile.
std::vector<replay::World> Replay::find_worlds(const Collection& collection) {
  std::vector<replay::Applicant> applicants;
  std::size_t profile = 0;
  for (std::size_t file = 0; file < ranks_.size(); ++file) {
    for (Rank& rank : ranks_[file]) rank.first_profile = profile;
    for (replay::Applicant& applicant : std::exchange(applicants_[file], {})) {
      applicant.first_profile = 1 + collection.first_profile + profile;
      applicants.push_back(std::move(applicant));
    }
    profile += collection.files[file].profiles.size();
  }
  std::vector<replay::World> worlds;
  job_.team.gather(applicants);
  job_.team.on_leader([&] { worlds = replay::find_worlds(applicants); });
  job_.team.broadcast(worlds);
  return worlds;
}

void Replay::run(Collection& collection, MetricSet& metrics) {
  job_.team.together([&] { records_.flush(); });
  const std::vector<replay::World> worlds = find_worlds(collection);
  std::vector<const Rank*> own;
  for (const std::vector<Rank>& of_file : ranks_) {
    for (const Rank& rank : of_file) own.push_back(&rank);
  }
  struct Share {
    std::size_t applicants, traces;
  };
  std::vector<Share> shares{
      {own.size(), static_cast<std::size_t>(std::ranges::count_if(
                       collection.profiles, [](const auto& one) { return one.trace.size > 0; }))}};
  job_.team.gather_to_all(shares);
  std::size_t first_own = 0;
  for (const Share& share : std::span(shares).first(job_.team.member())) first_own += share.applicants;
  const bool is_traced = std::ranges::max(shares, {}, &Share::traces).traces > 0;

  for (std::size_t number = 0; number < worlds.size(); ++number) {
    std::vector<replay::WorldReplay::Own> members;
    for (std::size_t slice = 0; slice < worlds[number].members.size(); ++slice) {
      if (const std::size_t index = worlds[number].members[slice].applicant - first_own; index < own.size())
        members.push_back({own[index], slice});
    }
    replay::WorldReplay world(job_, collection, records_, worlds[number], number, std::move(members));
    world.cut_records();
    world.replay_windows(is_traced ? replay::most_drawn / worlds.size() : 0);
    world.charge_ranks(metrics);
  }
}

}  // namespace sonde::prof
