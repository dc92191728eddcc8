// Threads that can run and have no core. Their time in that state tells that something is wrong, and the
// cores that they may use tell what: the job crowds itself, by its binding or its size, or it meets a quota.
// What neither explains is the doing of other jobs.
//
// The job's own crowding is worked out from CPU times, which do not change with the machine's load. Threads
// with 3, 2 and 1 s run all three for 1 s, two for 1 s and one for 1 s. On two cores the first second
// takes 1.5.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "viewer-cli/findings/blame.hpp"
#include "viewer-cli/model/rank_sample.hpp"
#include "viewer-cli/model/waits.hpp"
#include "viewer-cli/topics/system/topic.hpp"

namespace sonde::viewer {
namespace {

using schema::TimePart;

constexpr FindingKind shared_core{.name = "shared_core",
                                  .inflates = {Symptom::time_in_mpi, Symptom::wait_in_mpi_call}};

constexpr double least_share = 0.1;      // of the wall time
constexpr double least_seconds = 0.1;    // a short run meets that much while it starts
constexpr double least_busy_part = 0.1;  // of the busiest thread's CPU time

struct Runner {
  const Thread* thread = nullptr;
  ThreadCores cores;
  double work = 0;     // on a CPU
  double cpu = 0;      // that, and spinning in waits
  double blocked = 0;  // of its own accord
  double ready_to_work = 0;
  double ready_in_waits = 0;
  double in_mpi = 0;

  double ready() const { return ready_to_work + ready_in_waits; }
};
using Runners = std::vector<const Runner*>;

// Starting and ending MPI is left out: no remedy shortens it by much.
std::vector<Runner> runners_of(const Evidence& evidence, const Cores& cores) {
  const Analysis& analysis = evidence.analysis;
  const std::size_t ready = (*analysis.experiment().time)[TimePart::ready];
  const Extent work = analysis.activities().part(analysis.tree().whole(), Activity::computing);
  Extent all = analysis.tree().whole();
  all.removed = outermost_frames(analysis.tree(), [](const Site& site) {
    return is_mpi(site) && starts_with_any(site.name, {"MPI_Init", "MPI_Finalize"});
  });
  const std::vector<double> cpu = evidence.seconds_by_thread(all), needed = needed_times(evidence),
                            ready_at_all = analysis.by_thread(all, ready),
                            ready_to_work = analysis.by_thread(work, ready),
                            at_ends = evidence.seconds_with_waits({all.removed});
  std::vector<Runner> runners;
  for (const RankTimes& rank : evidence.ranks) {
    for (const ThreadTimes& times : rank.threads) {
      const std::size_t index = times.index;
      if (times.serves_library) continue;
      runners.push_back({times.thread, cores[index], times.computing, cpu[index],
                         needed[index] - times.computing, ready_to_work[index],
                         ready_at_all[index] - ready_to_work[index], times.in_mpi - at_ends[index]});
    }
  }
  return runners;
}

template <class Value>
double sum_of(const Runners& runners, Value value) {
  double sum = 0;
  for (const Runner* runner : runners) sum += std::invoke(value, *runner);
  return sum;
}

template <class Value>
double largest_of(const Runners& runners, Value value) {
  double largest = 0;
  for (const Runner* runner : runners) largest = std::max(largest, std::invoke(value, *runner));
  return largest;
}

double time_on(double cores, const Runners& runners, double Runner::* amount) {
  std::vector<double> times;
  times.reserve(runners.size() + 1);
  for (const Runner* runner : runners) times.push_back(runner->*amount);
  std::ranges::sort(times, std::greater());
  times.push_back(0);
  double sum = 0;
  for (std::size_t count = 1; count < times.size(); ++count)
    sum += (times[count - 1] - times[count]) * std::max(1.0, static_cast<double>(count) / cores);
  return sum;
}

Runners busy_ones(Runners runners) {
  const double least = least_busy_part * largest_of(runners, &Runner::cpu);
  std::erase_if(runners, [&](const Runner* runner) { return runner->cpu < least; });
  return runners;
}

// Processes that follow one another do not compete. These ran beside the one that waited most.
Runners at_the_worst_time(const RunFacts& run, Runners runners) {
  const Thread& worst = *std::ranges::max(runners, {}, &Runner::ready)->thread;
  if (!worst.process) return runners;
  const Process& middle = run.processes[*worst.process];
  std::erase_if(runners, [&](const Runner* runner) {
    if (!runner->thread->process) return false;
    const Process& process = run.processes[*runner->thread->process];
    const double start =
        1e-9 * (static_cast<double>(process.start_ns) - static_cast<double>(middle.start_ns));
    return start > middle.wall_seconds / 2 || start + process.wall_seconds < middle.wall_seconds / 2;
  });
  return runners;
}

enum class Cause : std::uint8_t { binding, spinning, size, quota, other_jobs };

struct Loss {
  Cause cause = Cause::other_jobs;
  double seconds = 0;
  Runners runners;
  double cores = 0;   // that they have
  double usable = 0;  // of their host
  double delay = 0;   // that the cause brings, which may be more than can be saved

  bool is_own_doing() const { return cause <= Cause::size; }
};

// Of the threads that are bound within one list of cores.
Loss crowding_on(const Numbers& list, const Runners& host, double usable) {
  Loss loss{.cause = Cause::size, .cores = static_cast<double>(list.size()), .usable = usable};
  std::ranges::copy_if(host, std::back_inserter(loss.runners), [&](const Runner* runner) {
    return std::ranges::includes(list, *runner->cores.bound);
  });
  const Runners& crowd = loss.runners;
  // Threads that only take turns lose nothing, and are never ready.
  const double most = sum_of(crowd, &Runner::ready) / loss.cores;
  const double before = time_on(loss.cores, crowd, &Runner::cpu),
               working = time_on(loss.cores, crowd, &Runner::work);
  loss.seconds = loss.delay = std::min(before - largest_of(crowd, &Runner::cpu), most);
  const auto needed = [](const Runner& runner) { return runner.cpu + runner.blocked; };
  const double least = std::max(least_share * std::max(before, largest_of(host, needed)), least_seconds / 2);
  if (loss.delay < least) return {.delay = loss.delay};

  // Spinning for a thread that sleeps would go on with a core for each.
  const double spinning = std::clamp(before - working - sum_of(crowd, &Runner::blocked), 0.0, most);
  const bool would_fit = static_cast<double>(busy_ones(host).size()) <= usable;
  const double unbound =
      std::min(working - time_on(usable, host, &Runner::work) + (would_fit ? spinning : 0), most);
  if (loss.cores < usable && unbound >= least / 2) {
    loss.cause = Cause::binding;
    loss.seconds = unbound;
  } else if (spinning >= least) {
    loss.cause = Cause::spinning;
    loss.seconds = spinning;
  }
  return loss;
}

std::vector<Loss> losses_on(const RunFacts& run, const Runners& all, double ready_in_waits) {
  Runners host = at_the_worst_time(run, all);
  std::erase_if(host, [](const Runner* runner) { return runner->cores.bound->empty(); });
  std::set<const Numbers*> bindings, lists;
  double quota = unlimited_cores;
  for (const Runner* runner : host) {
    bindings.insert(runner->cores.bound);
    lists.insert({runner->cores.bound, runner->cores.usable});
    quota = std::min(quota, runner->cores.quota);
  }
  const double bound = count_cores(bindings), usable = std::min(count_cores(lists), std::max(quota, bound));
  Loss crowding;
  for (const Numbers* list : bindings) {
    Loss loss = crowding_on(*list, host, usable);
    if (loss.delay > crowding.delay) crowding = std::move(loss);
  }
  const double throttled =
      quota >= bound ? 0
                     : std::min(time_on(quota, host, &Runner::cpu) - time_on(bound, host, &Runner::cpu),
                                largest_of(host, &Runner::ready));
  const double rest = largest_of(all, &Runner::ready_to_work) + ready_in_waits - crowding.delay - throttled;
  return {
      crowding, {Cause::quota, throttled, host, quota, bound}, {Cause::other_jobs, rest, all, bound, usable}};
}

// The share of the ranks' time in MPI that follows from waiting for cores. A rank waits while another has no
// core. Work that is uneven would leave a wait on any machine.
double share_of_mpi_time(const std::map<std::uint32_t, const Runner*>& mains, double ready_in_waits,
                         bool is_crowded) {
  constexpr double least_uneven = 0.1;  // of the most work
  constexpr double least_left = 0.25;
  Runners ranks;
  for (const auto& [rank, main] : mains) ranks.push_back(main);
  const auto mean_of = [&](auto value) { return sum_of(ranks, value) / static_cast<double>(ranks.size()); };
  const auto own = [](const Runner& runner) { return runner.work + runner.blocked; };
  const double waiting = mean_of(&Runner::in_mpi) + mean_of(&Runner::ready_in_waits);
  const double ready = mean_of(&Runner::ready_to_work);
  const double caused =
      std::max(ready, largest_of(ranks, &Runner::ready_to_work) - ready) + 2 * ready_in_waits;
  const double uneven = largest_of(ranks, own) - mean_of(own);
  const double left = std::max(is_crowded || waiting - caused < least_left * waiting ? 0 : waiting - caused,
                               uneven < least_uneven * largest_of(ranks, own) ? 0 : uneven);
  return std::clamp(1 - share_of(left, waiting), 0.0, 1.0);
}

std::string counted_cores(double cores) { return counted(static_cast<std::uint64_t>(cores), "core"); }

// With these, all of the work would fit beside the busiest thread's.
double cores_needed(const Loss& loss) {
  constexpr double negligible = 0.25;
  const double at_once = share_of(sum_of(loss.runners, &Runner::cpu), largest_of(loss.runners, &Runner::cpu));
  return std::min(std::max(std::ceil(at_once - negligible), std::floor(loss.cores) + 1), loss.usable);
}

void word(const Loss& loss, bool is_mpi_job, Finding& finding) {
  const Runners busy = busy_ones(loss.runners);
  std::set<std::uint32_t> ranks;
  for (const Runner* runner : busy) ranks.insert(runner->thread->rank);
  const bool are_ranks = ranks.size() == busy.size();
  const std::string who = counted(busy.size(), are_ranks && is_mpi_job ? "rank" : "thread");
  const std::size_t each = (busy.size() + ranks.size() - 1) / ranks.size();
  const auto fitting = std::max<std::size_t>(static_cast<std::size_t>(loss.cores) / ranks.size(), 1);
  const std::string fewer =
      are_ranks
          ? fmt::format("Run at most {} on a node", counted(static_cast<std::uint64_t>(loss.cores), "rank"))
          : fmt::format("Run fewer threads: OMP_NUM_THREADS={0} OPENBLAS_NUM_THREADS={0}", fitting);
  const std::string more = are_ranks ? "more nodes" : fmt::format("srun --cpus-per-task={}", each);
  switch (loss.cause) {
    case Cause::binding:
      finding.headline = fmt::format("{} are bound to {}, of {} that the job may use", who,
                                     counted_cores(loss.cores), loss.usable);
      finding.remedy =
          are_ranks ? "Give each rank a core: mpirun --bind-to core --map-by core, or srun --cpu-bind=cores."
          : is_mpi_job
              ? fmt::format(
                    "Give each thread a core: mpirun --bind-to none or --map-by slot:PE={0}, or srun "
                    "--cpus-per-task={0}.",
                    each)
              : fmt::format(
                    "Give each thread a core: start it without taskset or numactl, check OMP_PLACES and "
                    "OMP_PROC_BIND, or use mpirun --bind-to none or srun --cpus-per-task={}.",
                    each);
      return;
    case Cause::spinning:
      finding.headline =
          fmt::format("{} share {}, and those that wait spin there", who, counted_cores(loss.cores));
      finding.remedy =
          fewer +
          (are_ranks ? ". OMPI_MCA_mpi_yield_when_idle=1 saves only a part of this, since they go on polling."
                     : ", or let them sleep with OMP_WAIT_POLICY=passive.");
      return;
    case Cause::size:
      finding.kind.has_saving = false;
      finding.headline = fmt::format("{} share {}", who, counted_cores(loss.cores));
      finding.remedy = fmt::format("The cores are full, so only more of them would help: {}.", more);
      return;
    case Cause::quota:
      finding.headline = fmt::format("A CPU quota holds the job to {:.3g} of its {}", loss.cores,
                                     counted_cores(loss.usable));
      finding.remedy = fmt::format(
          "Raise the quota to {0}: docker run --cpus={0}, the pod's limits.cpu, or systemd's "
          "CPUQuota={0}00%.",
          cores_needed(loss));
      return;
    case Cause::other_jobs:
      finding.headline = "Other jobs take this job's cores";
      finding.remedy = fmt::format("Run on cores that nothing else uses (sbatch --exclusive){}.",
                                   loss.cores < loss.usable ? ", or unbound (mpirun --bind-to none)" : "");
      return;
  }
}

// Of the user's code, if any is.
CallSite most_delayed(const Analysis& analysis, const Costs& ready) {
  const std::vector<Wait> waits = Waits(analysis).longest(TimePart::ready, ready.inclusive, SIZE_MAX);
  const auto own =
      std::ranges::find_if(waits, [&](const Wait& wait) { return wait.site.is_known(analysis.tree()); });
  return own != waits.end() ? own->site : waits.empty() ? CallSite() : waits.front().site;
}

// `losses` are of one cause, and each of one host.
Finding finding_of(const Evidence& evidence, const std::vector<Loss>& losses, const CallSite& site) {
  const Analysis& analysis = evidence.analysis;
  const CallTree& tree = analysis.tree();
  const Loss& worst = *std::ranges::max_element(losses, {}, &Loss::seconds);
  const Runner& longest = *std::ranges::max(worst.runners, {}, &Runner::ready);
  Finding finding{
      .kind = shared_core, .seconds = worst.seconds, .site = site.best(tree), .function = site.function};
  word(worst, evidence.ranks.size() > 1 || std::ranges::any_of(tree.sites, is_mpi), finding);
  finding.detail = fmt::format(
      "On {}, {} is ready with no core for {}, and has one for {}. The code that loses most is {}.",
      analysis.run().hosts[longest.thread->host], analysis.run().label(*longest.thread),
      seconds(longest.ready()), seconds(longest.cpu), site.text(tree));
  std::set<std::uint32_t> ranks;
  for (const Loss& loss : losses) {
    for (const Runner* runner : loss.runners) {
      if (runner->ready() >= longest.ready() / 2) ranks.insert(runner->thread->rank);
    }
  }
  finding.ranks.assign(ranks.begin(), ranks.end());
  return finding;
}

}  // namespace

void find_shared_cores(const Evidence& evidence, std::vector<Finding>& findings) {
  const Analysis& analysis = evidence.analysis;
  if (!analysis.experiment().time) return;
  const Costs& ready = analysis.costs((*analysis.experiment().time)[TimePart::ready]);
  if (ready.total() < std::max(least_worth_telling(evidence, least_share), least_seconds)) return;

  const Cores cores(analysis);
  const std::vector<Runner> runners = runners_of(evidence, cores);
  std::map<std::uint32_t, Runners> hosts;
  std::map<std::uint32_t, const Runner*> mains;
  double wall = evidence.elapsed;
  for (const Runner& runner : runners) {
    hosts[runner.thread->host].push_back(&runner);
    const Runner*& main = mains[runner.thread->rank];
    if (main == nullptr || (runner.thread->number == 0 && runner.cpu > main->cpu)) main = &runner;
    wall = std::max(wall, runner.cpu + runner.blocked + runner.ready());
  }
  if (mains.empty()) return;
  // The ranks that a sample lacks would pass for other jobs.
  for (const auto& row : sampled_ranks(analysis.experiment())) {
    if (!row.has_whole_host && mains.contains(row.rank)) hosts.erase(mains[row.rank]->thread->host);
  }
  // A rank that waits for another loses nothing with its core, but then the other was not waiting too.
  double ready_in_waits = wall, in_mpi = mains.size() > 1 ? wall : 0;
  for (const auto& [rank, main] : mains) {
    ready_in_waits = std::min(ready_in_waits, main->ready_in_waits);
    in_mpi = std::min(in_mpi, main->in_mpi);
  }

  const double least = std::max(least_share * wall, least_seconds);
  std::map<Cause, std::vector<Loss>> by_cause;
  for (const auto& [host, on_host] : hosts) {
    for (Loss& loss : losses_on(analysis.run(), on_host, ready_in_waits)) {
      // Threads that take turns, as at Python's GIL, leave cores idle however many they are.
      if (loss.cause == Cause::size && sum_of(loss.runners, &Runner::cpu) < loss.cores * evidence.elapsed)
        continue;
      if (loss.is_own_doing() || loss.seconds >= least) by_cause[loss.cause].push_back(std::move(loss));
    }
  }
  if (by_cause.empty()) return;
  const CallSite site = most_delayed(analysis, ready);
  const double share =
      share_of_mpi_time(mains, ready_in_waits, by_cause.begin()->second.front().is_own_doing());
  for (const auto& [cause, losses] : by_cause) {
    findings.push_back(finding_of(evidence, losses, site));
    findings.back().inflation = share;
    // Ranks also spin for those that other jobs hold up. What the job's own crowding causes is counted there.
    if (by_cause.begin()->first == Cause::other_jobs) findings.back().seconds += share * in_mpi;
  }
}

}  // namespace sonde::viewer
