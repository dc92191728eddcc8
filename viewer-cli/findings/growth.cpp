// Memory that keeps rising, and processes that were killed close to their limit.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "common/schema/timeline.hpp"
#include "viewer-cli/findings/blame.hpp"
#include "viewer-cli/model/interpreter.hpp"
#include "viewer-cli/model/source_table.hpp"
#include "viewer-cli/model/spans.hpp"
#include "viewer-cli/model/steady_state.hpp"
#include "viewer-cli/model/usage.hpp"

namespace sonde::viewer {
namespace {

constexpr FindingKind growth{.name = "growth", .most = 1, .is_about_memory = true};
constexpr FindingKind out_of_memory{.name = "out_of_memory", .most = 1, .is_about_memory = true};

constexpr double least_seconds_of_growth = 0.5;
constexpr double least_bytes_of_growth = 16 << 20;
constexpr double least_share_of_growth = 0.02;  // of the process's memory
constexpr double judged_share = 2.0 / 3;        // of its life after start-up, at the end
constexpr double near_limit = 0.9;

struct Rise {
  Stretch stretch;
  double rate = 0;  // bytes per second

  double bytes() const { return rate * stretch.length(); }
};

// Memory that is taken and given back is no growth, so each part of the stretch counts by its least.
std::optional<Rise> rise_of(const ProcessUsage& usage, Stretch chosen) {
  constexpr std::size_t parts = 5;
  constexpr double tidying_share = 0.1;  // at the end, in which a program may free what it has
  constexpr double least_pace = 0.4;     // of each part, beside the mean
  Stretch life = chosen.within({usage.readings.front().time, usage.readings.back().time});
  const UsageReading* last = nullptr;
  for (const UsageReading& reading : usage.readings) {
    if (reading.time < life.to - tidying_share * life.length() || reading.time > life.to) continue;
    if (last == nullptr || reading.anonymous_bytes >= last->anonymous_bytes) last = &reading;
  }
  if (last == nullptr) return std::nullopt;
  life.to = last->time;
  const Stretch judged{life.to - judged_share * life.length(), life.to};
  if (judged.length() < least_seconds_of_growth) return std::nullopt;

  std::array<const UsageReading*, parts> lows{};
  for (const UsageReading& reading : usage.readings) {
    if (reading.time < judged.from || reading.time >= judged.to) continue;
    const auto part = static_cast<std::size_t>((reading.time - judged.from) / judged.length() * parts);
    const UsageReading*& low = lows.at(std::min(part, parts - 1));
    if (low == nullptr || reading.anonymous_bytes < low->anonymous_bytes) low = &reading;
  }
  if (std::ranges::count(lows, nullptr) > 0) return std::nullopt;
  const double gained = lows.back()->anonymous_bytes - lows.front()->anonymous_bytes;
  for (std::size_t part = 1; part < parts; ++part) {
    if (lows.at(part)->anonymous_bytes - lows.at(part - 1)->anonymous_bytes <
        least_pace * gained / (parts - 1))
      return std::nullopt;
  }
  // A cache fills ever more slowly.
  constexpr double least_later_share = 0.375;
  if (lows.back()->anonymous_bytes - lows.at(parts / 2)->anonymous_bytes < least_later_share * gained)
    return std::nullopt;
  const Rise rise{judged, gained / (lows.back()->time - lows.front()->time)};
  // An array that is filled as the run goes on was allocated before, and its growth has an end.
  const bool allocates = last->mapped_bytes - lows.front()->mapped_bytes >= gained / 2;
  const double least = std::max(least_bytes_of_growth, least_share_of_growth * last->anonymous_bytes);
  return allocates && rise.bytes() >= least ? std::optional(rise) : std::nullopt;
}

struct Occupant {
  std::uint32_t process = 0;
  UsageReading last;
  std::optional<Rise> rise;
};

// Processes that share a limit.
struct MemoryPool {
  double limit = 0;
  bool is_node = false;
  std::vector<Occupant> occupants;

  std::string limit_text() const {
    return fmt::format(fmt::runtime(is_node ? "the node's {}" : "the job's limit of {}"),
                       quantity(limit, Unit::bytes));
  }
};

std::vector<MemoryPool> memory_pools(const Experiment& run, const Usages& usages, Stretch stretch) {
  std::map<std::pair<std::string_view, std::uint64_t>, MemoryPool> by_group;
  for (std::uint32_t process = 0; process < run.run.processes.size(); ++process) {
    const ProcessUsage usage = usages.of(process);
    if (usage.readings.empty() || usage.memory_limit == 0) continue;
    MemoryPool& pool = by_group[{run.run.processes[process].host, usage.memory_group}];
    pool.limit = usage.memory_limit;
    pool.is_node = usage.memory_group == 0;
    pool.occupants.push_back({process, usage.readings.back(), rise_of(usage, stretch)});
  }
  std::vector<MemoryPool> pools;
  pools.reserve(by_group.size());
  for (auto& [group, pool] : by_group) pools.push_back(std::move(pool));
  return pools;
}

// By those that lived then. Files' pages are left out, since the kernel can drop them.
double in_use(const MemoryPool& pool, const Experiment& run, const Usages& usages, double time) {
  double sum = 0;
  for (const Occupant& occupant : pool.occupants) {
    const ProcessUsage usage = usages.of(occupant.process);
    const Process& process = run.run.processes[occupant.process];
    const double unseen = process.ending == schema::run::endings::none ? process.update_interval_seconds : 0;
    if (usage.readings.front().time <= time && time <= occupant.last.time + unseen)
      sum += usage.at(time).anonymous_bytes;
  }
  return sum;
}

// "40 s", "12 minutes", "3.5 hours".
std::string rough_duration(double time) {
  constexpr double minute = 60, hour = 60 * minute, day = 24 * hour;
  if (time < 2 * minute) return seconds(time);
  if (time < 2 * hour) return fmt::format("{:.0f} minutes", time / minute);
  return time < 2 * day ? fmt::format("{:.1f} hours", time / hour) : fmt::format("{:.0f} days", time / day);
}

// Of the call paths that were sampled in a fault on a new page, in the stretch given for each process.
std::optional<Blame> first_toucher(const Analysis& analysis,
                                   const std::map<std::uint32_t, Stretch>& stretches) {
  const std::uint64_t origin = origin_ns(analysis.experiment());
  std::vector<NodeTime> times;
  for_each_row<schema::timeline::NewPagesRow>(analysis, [&](const auto& row) {
    const auto stretch = row.thread->process ? stretches.find(*row.thread->process) : stretches.end();
    if (stretch == stretches.end() || row.node == root_node) return;
    constexpr double instant = 1e-3;
    const Stretch seen{seconds_since(origin, row.exact.first_ns),
                       seconds_since(origin, row.exact.last_ns) + instant};
    const double inside = seen.within(stretch->second).length();
    if (inside > 0) times.push_back({row.node, row.ns * seconds_per_ns * inside / seen.length()});
  });
  const std::vector<Blame> blames = blame_functions(analysis, times);
  return blames.empty() ? std::nullopt : std::optional(blames.front());
}

// "The new pages are first touched in main › step › remember (log.c:12)."
void add_toucher(const CallTree& tree, const std::optional<Blame>& blame, Finding& finding) {
  constexpr std::size_t most_callers = 3;
  if (!blame) return;
  std::vector<std::string> path;
  for (const Node frame : tree.stack(blame->example)) {
    if (tree[frame].site == blame->site.function) break;
    if (is_own(tree.site_at(frame))) path.push_back(tree.site_at(frame).short_name());
  }
  path.erase(path.begin(), path.end() - static_cast<std::ptrdiff_t>(std::min(path.size(), most_callers)));
  path.push_back(blame->site.text(tree));
  finding.detail += fmt::format(" The new pages are first touched in {}.", joined(path, " › "));
  finding.site = blame->site.best(tree);
  finding.function = blame->site.function;
}

Stretch after_start_up(const Analysis& analysis) {
  const Stretch chosen = analysis.experiment().stretch;
  const std::optional<Stretch> steady = steady_state(analysis, History(analysis));
  return steady ? chosen.within({steady->from}) : chosen;
}

class MemoryWatch {
 public:
  explicit MemoryWatch(const Analysis& analysis)
      : analysis_(analysis),
        run_(whole_run(analysis.experiment())),
        usages_(run_),
        pools_(memory_pools(run_, usages_, after_start_up(analysis))),
        is_chosen_(run_.run.processes.size()) {
    for (const Thread* thread : analysis.threads()) {
      if (thread->process) is_chosen_[*thread->process] = true;
    }
  }

  std::optional<Finding> find_growth() const {
    std::map<std::uint32_t, Stretch> growing;
    const Occupant* fastest = nullptr;
    Rise most;
    std::pair<double, const MemoryPool*> soonest{Stretch().to, nullptr};
    for (const MemoryPool& pool : pools_) {
      double rate = 0, end = Stretch().to;
      bool has_chosen = false;
      for (const Occupant& occupant : pool.occupants) {
        if (!occupant.rise) continue;
        rate += occupant.rise->rate;
        end = std::min(end, occupant.rise->stretch.to);
        if (!is_chosen_[occupant.process]) continue;
        has_chosen = true;
        growing[occupant.process] = occupant.rise->stretch;
        if (occupant.rise->rate > most.rate) std::tie(fastest, most) = std::pair(&occupant, *occupant.rise);
      }
      if (!has_chosen) continue;
      const double full = end + std::max(pool.limit - in_use(pool, run_, usages_, end), 0.0) / rate;
      if (full < soonest.first) soonest = {full, &pool};
    }
    if (fastest == nullptr || soonest.second == nullptr) return std::nullopt;
    // A short script may do little but import, which has an end.
    const std::optional<Blame> toucher = first_toucher(analysis_, growing);
    if (toucher && frame_above(analysis_.tree(), toucher->example, imports) != root_node) return std::nullopt;

    Finding finding{
        .kind = growth,
        .remedy =
            "Free what each step allocates, or bound what it keeps. -e MEMLEAK gives the bytes that "
            "each line allocates and never frees.",
        .ranks = ranks_of(growing),
        .bytes = most.bytes()};
    finding.headline = fmt::format(
        "Memory keeps rising, by {}/s on rank {}{}", quantity(most.rate, Unit::bytes),
        run_.run.processes[fastest->process].rank,
        finding.ranks.size() > 1 ? ", and on " + counted(finding.ranks.size() - 1, "other rank") : "");
    finding.detail =
        fmt::format("It rose by {} in the last {}, and at this rate reaches {} after {} of the run.",
                    quantity(most.bytes(), Unit::bytes), rough_duration(most.stretch.length()),
                    soonest.second->limit_text(), rough_duration(soonest.first));
    add_toucher(analysis_.tree(), toucher, finding);
    return finding;
  }

  // The kernel kills the largest process of a group that is full.
  std::optional<Finding> find_kill() const {
    const MemoryPool* full = nullptr;
    const Occupant* victim = nullptr;
    double used = 0;
    for (const MemoryPool& pool : pools_) {
      const Occupant* largest = nullptr;
      for (const Occupant& occupant : pool.occupants) {
        const bool is_candidate = is_chosen_[occupant.process] && was_killed(occupant);
        if (is_candidate &&
            (largest == nullptr || occupant.last.anonymous_bytes > largest->last.anonymous_bytes))
          largest = &occupant;
      }
      if (largest == nullptr || (victim != nullptr && victim->last.time <= largest->last.time)) continue;
      const double bytes = in_use(pool, run_, usages_, largest->last.time);
      if (bytes + unseen_growth(pool) >= near_limit * pool.limit)
        std::tie(full, victim, used) = std::tuple(&pool, largest, bytes);
    }
    if (victim == nullptr) return std::nullopt;

    const Process& process = run_.run.processes[victim->process];
    const std::string who = process.is_child ? fmt::format("Process {} of rank {}", process.pid, process.rank)
                                             : fmt::format("Rank {}", process.rank);
    Finding finding{
        .kind = out_of_memory,
        .headline = fmt::format("{} {} close to its memory limit", who,
                                run_.run.seems_to_run() ? "was killed, or still runs," : "was killed"),
        .detail = fmt::format(
            "When it was last seen, after {}, it held {}{}, of {}.", rough_duration(victim->last.time),
            quantity(victim->last.anonymous_bytes, Unit::bytes),
            used > victim->last.anonymous_bytes ? fmt::format(" and the processes on {} together {}",
                                                              process.host, quantity(used, Unit::bytes))
                                                : "",
            full->limit_text()),
        .remedy = "Ask for more memory, or put fewer ranks on a node. -e MEMLEAK tells which lines hold it.",
        .ranks = {process.rank},
        .bytes = victim->last.anonymous_bytes};
    if (!victim->rise)
      add_toucher(analysis_.tree(), first_toucher(analysis_, {{victim->process, {victim->last.time / 2}}}),
                  finding);
    return finding;
  }

 private:
  bool was_killed(const Occupant& occupant) const {
    const Process& process = run_.run.processes[occupant.process];
    return process.ending == schema::run::endings::none && !process.exits_unseen &&
           occupant.last.time <= analysis_.experiment().stretch.to;
  }

  // What they may have taken after their last readings, if they kept their pace.
  double unseen_growth(const MemoryPool& pool) const {
    double sum = 0;
    for (const Occupant& occupant : pool.occupants) {
      if (!was_killed(occupant)) continue;
      const double interval = run_.run.processes[occupant.process].update_interval_seconds;
      const UsageReading before = usages_.of(occupant.process).at(occupant.last.time - interval);
      sum += std::max(occupant.last.anonymous_bytes - before.anonymous_bytes, 0.0);
    }
    return sum;
  }

  Numbers ranks_of(const std::map<std::uint32_t, Stretch>& processes) const {
    Numbers ranks;
    for (const auto& [process, stretch] : processes) ranks.push_back(run_.run.processes[process].rank);
    std::ranges::sort(ranks);
    ranks.erase(std::ranges::unique(ranks).begin(), ranks.end());
    return ranks;
  }

  const Analysis& analysis_;
  const Experiment& run_;
  Usages usages_;
  std::vector<MemoryPool> pools_;
  std::vector<bool> is_chosen_;  // by process
};

}  // namespace

void find_memory_growth(const Evidence& evidence, std::vector<Finding>& findings) {
  if (!evidence.analysis.experiment().timelines || !has_history(evidence.analysis.experiment())) return;
  const MemoryWatch watch(evidence.analysis);
  for (const std::optional<Finding>& finding : {watch.find_kill(), watch.find_growth()}) {
    if (finding) findings.push_back(*finding);
  }
}

void put_kill_first(std::vector<Finding>& findings) {
  if (std::ranges::count(findings, out_of_memory, &Finding::kind) == 0) return;
  for (const FindingKind& kind : {growth, out_of_memory})
    std::ranges::stable_partition(findings, [&](const Finding& finding) { return finding.kind == kind; });
}

}  // namespace sonde::viewer
