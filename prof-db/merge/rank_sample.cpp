#include "prof-db/merge/rank_sample.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <unordered_map>

#include "common/schema/time.hpp"
#include "prof-db/merge/plan.hpp"

namespace sonde::prof {
namespace {

class RankChooser {
 public:
  RankChooser(std::span<const RankTotals> ranks, std::size_t typical)
      : ranks_(ranks), reasons_(ranks.size()) {
    for (std::size_t index = 0; index < ranks.size(); ++index)
      hosts_[ranks[index].lead().host].push_back(index);
    choose_typical(typical);
  }

  std::vector<schema::sample::RankRow> choose(const JobTotals& job) {
    // The first rank often has duties of its own.
    reasons_.front() = Reason::stands_out;
    add_slow_ranks();
    add_crowded_host();
    for (const auto& [metric, total] : job.metrics)
      add_both_extremes(values_of([name = metric](const RankTotals& rank) { return rank.amount_of(name); }));
    add_both_extremes(
        largest_of([](const Candidate& one) { return one.survey.end_ns - one.survey.start_ns; }));
    add_largest(largest_of([](const Candidate& one) { return one.totals.status.peak_memory_bytes; }), few);
    add_largest(largest_of([](const Candidate& one) { return one.totals.probe_ns; }), few);
    add_largest(largest_of([](const Candidate& one) { return one.totals.notes; }), few);
    add_partners(add_stuck_and_dead());
    return rows();
  }

 private:
  enum class Reason : std::uint8_t { none, typical, stands_out };
  using Indices = std::vector<std::size_t>;
  using Values = std::vector<double>;  // by rank

  // Each rank that stands out weighs on the means of the sample, so they are kept to some per cent of it.
  static constexpr std::size_t few = 2;
  std::size_t many() const { return std::max(typical_.size() / 64, 2 * few); }

  template <class Value>
  Values values_of(Value value) const {
    Values values(ranks_.size());
    std::ranges::transform(ranks_, values.begin(), value);
    return values;
  }

  template <class Value>
  Values largest_of(Value value) const {
    return values_of([&](const RankTotals& rank) {
      double largest = 0;
      for (const Candidate* process : rank.processes)
        largest = std::max(largest, static_cast<double>(value(*process)));
      return largest;
    });
  }

  void add(std::size_t index) {
    if (reasons_[index] == Reason::none) reasons_[index] = Reason::stands_out;
  }

  void choose_typical(std::size_t count) {
    std::vector<std::tuple<double, std::uint64_t, std::size_t>> order;
    order.reserve(ranks_.size());
    for (std::size_t index = 0; index < ranks_.size(); ++index)
      order.emplace_back(ranks_[index].work(), mix(mix(1, index), 0), index);
    std::ranges::sort(order);
    for (std::size_t step = 0; step < count; ++step) {
      typical_.push_back(std::get<2>(order[(2 * step + 1) * order.size() / (2 * count)]));
      reasons_[typical_.back()] = Reason::typical;
    }
  }

  // The largest if no typical rank has as much, and up to `most` of those that have clearly more.
  Indices add_largest(const Values& values, std::size_t most) {
    constexpr double clearly = 0.05;
    const double usual = values[std::ranges::max(typical_, {}, [&](std::size_t one) { return values[one]; })];
    Indices found;
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (values[index] > usual) found.push_back(index);
    }
    std::ranges::stable_sort(found, std::greater(), [&](std::size_t index) { return values[index]; });
    found.resize(std::min(found.size(), most));
    while (found.size() > 1 && values[found.back()] < usual + clearly * std::abs(usual)) found.pop_back();
    for (const std::size_t index : found) add(index);
    return found;
  }

  void add_both_extremes(Values values) {
    add_largest(values, few);
    for (double& value : values) value = -value;
    add_largest(values, 1);
  }

  // A node is slow only if all its ranks are, so the least busy of them comes too.
  void add_slow_ranks() {
    const Values work = values_of([](const RankTotals& rank) { return rank.work(); });
    for (const std::size_t slow : add_largest(work, many()))
      add(std::ranges::min(hosts_[ranks_[slow].lead().host], {}, [&](std::size_t one) { return work[one]; }));
    add_both_extremes(work);
  }

  // Whether the job crowds its own cores shows only in all the ranks of a node.
  void add_crowded_host() {
    constexpr double least_share = 0.05;
    const std::uint64_t ready = stable_hash(metric_name(schema::TimePart::ready));
    const RankTotals& worst = *std::ranges::max_element(
        ranks_, {}, [ready](const RankTotals& rank) { return rank.amount_of(ready); });
    if (worst.amount_of(ready) <= least_share * worst.cpu_seconds) return;
    for (const std::size_t index : hosts_[worst.lead().host]) add(index);
  }

  // Returns the suspects, the likeliest first.
  Indices add_stuck_and_dead() {
    constexpr std::size_t most_states = 16;
    std::map<std::uint64_t, Indices> by_state;
    std::uint64_t last_ns = 0;
    for (std::size_t index = 0; index < ranks_.size(); ++index) {
      std::uint64_t state = 0;
      for (const Candidate* process : ranks_[index].processes) {
        // Ranks may start different numbers of commands.
        const bool is_command = process->survey.is_child && process->totals.seats.empty() &&
                                process->totals.status.ending != measurement::Ending::none;
        state += is_command ? 0 : process->totals.state;
      }
      by_state[state].push_back(index);
      last_ns = std::max(last_ns, ranks_[index].lead().ended_ns);
    }
    std::vector<Indices> groups;
    groups.reserve(by_state.size());
    for (auto& [state, group] : by_state) groups.push_back(std::move(group));
    std::ranges::stable_sort(groups, {}, &Indices::size);
    groups.resize(std::min(groups.size(), most_states));

    Indices suspects;
    for (const Indices& group : groups) {
      const bool is_common = group.size() > many() && std::ranges::any_of(group, [&](std::size_t index) {
                               return reasons_[index] == Reason::typical;
                             });
      if (!is_common)
        std::copy_n(group.begin(), std::min(group.size(), many()), std::back_inserter(suspects));
    }
    for (const std::size_t index : suspects) add(index);
    // A hang spreads from where it began, and a launcher ends the others after the first has died.
    for (const Values& earliness : {largest_of([](const Candidate& one) { return one.totals.waited_ns; }),
                                    values_of([last_ns](const RankTotals& rank) {
                                      return static_cast<double>(last_ns - rank.lead().ended_ns);
                                    })})
      std::ranges::copy(add_largest(earliness, few), std::back_inserter(suspects));
    return suspects;
  }

  // For each rank, those that it has long waited for and those that have long waited for it.
  std::vector<Indices> find_partners() const {
    using Seat = std::pair<std::uint32_t, Peer>;  // with the first rank of its world
    std::vector<std::pair<Seat, std::size_t>> waits;
    const auto for_each = [&](std::vector<Peer> ProcessTotals::* peers, auto visit) {
      for (std::size_t index = 0; index < ranks_.size(); ++index) {
        for (const Candidate* process : ranks_[index].processes) {
          for (const Peer& peer : process->totals.*peers)
            visit(Seat{process->file.placement.first_rank, peer}, index);
        }
      }
    };
    for_each(&ProcessTotals::awaited,
             [&](const Seat& seat, std::size_t rank) { waits.emplace_back(seat, rank); });
    std::ranges::sort(waits);
    std::vector<Indices> partners(ranks_.size());
    for_each(&ProcessTotals::seats, [&](const Seat& seat, std::size_t rank) {
      for (const auto& wait :
           std::ranges::equal_range(waits, seat, {}, &std::pair<Seat, std::size_t>::first)) {
        partners[wait.second].push_back(rank);
        partners[rank].push_back(wait.second);
      }
    });
    return partners;
  }

  // The nearest first. If they do not explain a hang, the viewer asks for all ranks.
  void add_partners(const Indices& suspects) {
    const std::vector<Indices> partners = find_partners();
    std::vector<bool> is_met(ranks_.size());
    std::size_t room = 8 * many();
    for (std::deque<std::size_t> next(suspects.begin(), suspects.end()); !next.empty(); next.pop_front()) {
      for (const std::size_t partner : partners[next.front()]) {
        if (is_met[partner]) continue;
        if (room-- == 0) return;
        is_met[partner] = true;
        add(partner);
        next.push_back(partner);
      }
    }
  }

  std::vector<schema::sample::RankRow> rows() const {
    std::vector<schema::sample::RankRow> rows;
    for (std::size_t index = 0; index < ranks_.size(); ++index) {
      if (reasons_[index] == Reason::none) continue;
      const ProcessTotals& own = ranks_[index].lead();
      schema::sample::RankRow& row = rows.emplace_back(
          schema::sample::RankRow{ranks_[index].rank, reasons_[index] == Reason::typical, true});
      for (const std::size_t other : hosts_.at(own.host)) {
        row.has_whole_host &= reasons_[other] != Reason::none;
        ++row.host_ranks;
        row.sharers += ranks_[other].lead().binding == own.binding ? 1 : 0;
      }
    }
    return rows;
  }

  std::span<const RankTotals> ranks_;
  std::vector<Reason> reasons_;
  Indices typical_;
  std::unordered_map<std::uint64_t, Indices> hosts_;
};

}  // namespace

std::optional<RankSample> sample_ranks(std::span<const Candidate* const> processes, std::size_t typical) {
  const std::vector<RankTotals> ranks = add_up_ranks(processes);
  if (!is_worth_sampling(ranks.size(), typical)) return std::nullopt;
  RankSample sample{add_up_job(processes, ranks)};
  sample.ranks = RankChooser(ranks, typical).choose(sample.totals);
  return sample;
}

}  // namespace sonde::prof
