#include "viewer-cli/views/wall_time.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "prof-db/format/database.hpp"
#include "viewer-cli/model/rank_sample.hpp"
#include "viewer-cli/model/spread.hpp"
#include "viewer-cli/model/waits.hpp"
#include "viewer-cli/views/site_table.hpp"

namespace sonde::viewer {
namespace {

using schema::TimePart;

constexpr std::array<std::string_view, schema::time_part_count> part_keys{
    "cpu", "ready", "file", "socket", "pipe", "lock", "sleep", "child", "other"};

// A part gets a row if some rank or thread has this share of the longest one's time in it.
constexpr double notable_share = 0.05;

struct Part {
  TimePart part;
  std::size_t metric;
  Spread spread;
};

Spread spread_in(const Analysis& analysis, const Extent& extent, std::size_t metric) {
  return spread_of(analysis, analysis.by_thread(extent, metric), natural_grouping(analysis), metric);
}

Part part_of(const Analysis& analysis, TimePart part) {
  const std::size_t metric = (*analysis.experiment().time)[part];
  return {part, metric, spread_in(analysis, analysis.tree().whole(), metric)};
}

// What holds up one rank of many is a small part of the sum, so that rank's longest wait comes first.
std::vector<Wait> waits_in(const Analysis& analysis, const Waits& waits, const Part& part, std::size_t most) {
  const Spread& spread = part.spread;
  const bool stands_out = spread.grouping == Grouping::rank && spread.max() > 2 * spread.mean;
  std::vector<Wait> found =
      waits.longest(part.part, analysis.costs(part.metric).inclusive, stands_out ? SIZE_MAX : most);
  if (!stands_out) return found;
  std::vector<const Thread*> threads = analysis.threads();
  std::erase_if(
      threads, [&](const Thread* thread) { return thread->rank != spread.members[spread.most].first->rank; });
  const Costs of_rank{analysis.inclusive(part.metric, threads)};
  const auto first =
      std::ranges::max_element(found, {}, [&](const Wait& wait) { return of_rank.of(wait.extent); });
  if (first != found.end()) std::rotate(found.begin(), first, first + 1);
  found.resize(std::min(found.size(), most));
  return found;
}

// " · 2.00 s on rank 3": those that have at least half as much as the one that has most.
std::string who(const Analysis& analysis, const Spread& spread) {
  if (!has_spread(analysis)) return "";
  Numbers ranks;
  for (const Member& member : spread.members) {
    if (member.value >= spread.max() / 2) ranks.push_back(member.first->rank);
  }
  if (ranks.size() == 1)
    return fmt::format(" · {} on {}", seconds(spread.max()), spread.label(analysis.run(), spread.most));
  return fmt::format(
      " · up to {} on {}", seconds(spread.max()),
      spread.grouping == Grouping::rank ? "ranks " + ranges_text(ranks, 3) : counted(ranks.size(), "thread"));
}

// Programs wait inside helpers of their own, so a few callers follow, as far as there is room.
void add_callers(Line& line, const CallTree& tree, const std::vector<CallSite>& path, int width) {
  constexpr std::size_t most_callers = 3;
  for (std::size_t up = 1; up < path.size() && up <= most_callers; ++up) {
    const Line caller(" ‹ " + path[path.size() - 1 - up].function_name(tree), Style::faint);
    if (line.width() + caller.width() > width) return;
    line.add(caller);
  }
}

double on_cpu(const Analysis& analysis, Activity activity) {
  const std::size_t cpu = (*analysis.experiment().time)[TimePart::cpu];
  return job_cost(analysis, analysis.activities().part(analysis.tree().whole(), activity), cpu);
}

std::string overview(const Analysis& analysis, double wall) {
  const TimeMetrics& time = *analysis.experiment().time;
  const auto share = [&](std::size_t metric) { return percent(share_of(job_total(analysis, metric), wall)); };
  std::vector<std::string> uses;
  for (const auto& [activity, name] :
       {std::pair(Activity::in_mpi, "in MPI"), std::pair(Activity::in_openmp, "in OpenMP"),
        std::pair(Activity::blocked, "awaiting a GPU"), std::pair(Activity::spinning, "in spin waits")}) {
    if (const double part = on_cpu(analysis, activity) / wall; part >= 0.001)
      uses.push_back(percent(part) + " " + name);
  }
  if (!uses.empty())
    uses.insert(uses.begin(), percent(on_cpu(analysis, Activity::computing) / wall) + " computing");
  return fmt::format("{} on a CPU{} · {} ready, with no core · {} blocked", share(time[TimePart::cpu]),
                     uses.empty() ? "" : " (" + joined(uses, ", ") + ")", share(time[TimePart::ready]),
                     share(time.blocked));
}

struct SetAside {
  std::uint64_t threads = 0;
  std::uint64_t processes = 0;
  double seconds = 0;
};

SetAside count_set_aside(const Analysis& analysis) {
  const Experiment& experiment = analysis.experiment();
  std::vector<double> off_cpu(experiment.database->profile_count());
  for (const std::size_t metric : {(*experiment.time)[TimePart::ready], experiment.time->blocked})
    experiment.add_by_profile(metric, database::ContextId::root, off_cpu);
  SetAside count;
  for (const Thread* thread : analysis.set_aside()) {
    count.seconds += off_cpu[index_of(thread->profile)];
    count.threads += thread->sleeps_throughout ? thread->merged : 0;
    count.processes += thread->number == 0 ? 1 : 0;
  }
  if (const auto job = whole_job(experiment)) {
    const std::size_t read = std::max<std::size_t>(sampled_ranks(experiment).size(), 1);
    count = {count.threads * job->ranks / read, count.processes * job->ranks / read,
             count.seconds * static_cast<double>(job->ranks) / static_cast<double>(read)};
  }
  return count;
}

// A wait, with its spread over ranks or threads.
struct SpreadWait {
  const Part* part;
  Wait wait;
  Spread spread;
};

class WallTimeView {
 public:
  explicit WallTimeView(const Analysis& analysis)
      : analysis_(analysis),
        tree_(analysis.tree()),
        wall_(job_total(analysis, analysis.experiment().time->wall)) {}

  // Every part, and the longest waits of each.
  void publish(const ViewOptions& options, Report& report) {
    const std::vector<Part> parts = parts_from(TimePart::cpu);
    std::vector<SpreadWait> waits;
    for (const Part& part : std::span(parts).subspan(index_of(TimePart::ready))) {
      if (part.spread.sum > 0)
        std::ranges::move(waits_of(part, options.most_rows(10)), std::back_inserter(waits));
    }
    report.publish(parts_table(parts));
    report.publish(waits_table(waits));
    const SetAside count = count_set_aside(analysis_);
    report.facts("set_aside",
                 {{"threads", count.threads}, {"processes", count.processes}, {"seconds", count.seconds}});
  }

  // The parts off the CPU that are worth a look, the weightiest first, each with its places.
  void show(const ViewOptions& options, Report& report) {
    if (wall_ <= 0) return;
    report.gap();
    report.paragraph({Line("Wall time", Style::heading).add("  "),
                      overview(analysis_, wall_),
                      Style::plain,
                      {},
                      {Need::first_detail, 1}});
    // A rank's threads add up, and a rank whose one thread waits stands still however many others it has.
    const double longest =
        std::ranges::max(analysis_.by_thread(tree_.whole(), analysis_.experiment().time->wall));
    std::vector<Part> parts = parts_from(TimePart::ready);
    std::erase_if(parts, [&](const Part& part) {
      return part.spread.max() <= (options.all ? 0 : notable_share * longest);
    });
    std::ranges::stable_sort(parts, std::greater(), [](const Part& part) { return part.spread.max(); });
    for (std::size_t index = 0; index < parts.size(); ++index) {
      const Part& part = parts[index];
      const double least = options.all ? 0 : std::max(part.spread.max() / 10, notable_share / 2 * longest);
      std::vector<SpreadWait> waits = waits_of(part, options.most_rows(part.part == TimePart::ready ? 2 : 3));
      const auto is_small = [least](const SpreadWait& wait) { return wait.spread.max() < least; };
      if (!waits.empty()) waits.erase(std::remove_if(waits.begin() + 1, waits.end(), is_small), waits.end());
      // A part comes with its first place.
      const Layout layout{.columns = {{"", "seconds", Show::value, 9},
                                      {"", "share", Show::value, 7},
                                      {"", "label", Show::fill, report.width()}},
                          .is_compact = true,
                          .priority = [index](std::size_t row) {
                            return Priority{row > 0     ? Need::later_row
                                            : index > 0 ? Need::remark
                                                        : Need::first_detail,
                                            1, index};
                          }};
      report.show(parts_table({&part, 1}), layout);
      report.show(waits_table(waits), layout);
    }
    tell_what_is_set_aside(analysis_, report);
  }

 private:
  std::vector<Part> parts_from(TimePart first) const {
    std::vector<Part> parts;
    for (std::size_t index = index_of(first); index < schema::time_part_count; ++index)
      parts.push_back(part_of(analysis_, id_at<TimePart>(index)));
    return parts;
  }

  std::vector<SpreadWait> waits_of(const Part& part, std::size_t most) {
    if (!waits_) waits_.emplace(analysis_);
    std::vector<SpreadWait> found;
    for (const Wait& wait : waits_in(analysis_, *waits_, part, most)) {
      found.push_back({&part, wait, spread_in(analysis_, wait.extent, part.metric)});
      if (is_sample(analysis_.experiment())) found.back().wait.seconds = found.back().spread.sum;
    }
    return found;
  }

  Table parts_table(std::span<const Part> parts) const {
    const auto describe_part = [this](const Part& part) {
      const Spread& spread = part.spread;
      return Values{
          part_keys.at(index_of(part.part)),
          metric_name(part.part),
          spread.sum,
          share_of(spread.sum, wall_),
          job_cost(analysis_, analysis_.activities().part(tree_.whole(), Activity::in_mpi), part.metric),
          spread.min(),
          spread.mean,
          spread.max(),
          spread.sum > 0 ? spread.label(analysis_.run(), spread.most) : Value(),
          Line(describe(part.part), Style::strong).add(who(analysis_, spread), Style::faint)};
    };
    return {"wall_time",
            {"part",
             "metric",
             {"seconds", Type::seconds},
             {"share", Type::share},
             {"in_mpi", Type::seconds},
             {"min", Type::seconds},
             {"mean", Type::seconds},
             {"max", Type::seconds},
             "max_on",
             derived("label")},
            rows_of(parts, all_rows, describe_part)};
  }

  Line label(const SpreadWait& found, int room) const {
    const std::string who_here = who(analysis_, found.spread);
    const Line remark(who_here != who(analysis_, found.part->spread) ? who_here : "", Style::faint);
    Line line = Line("  ").add(found.wait.text(tree_));
    add_callers(line, tree_, waits_->path_to(found.wait), room - remark.width());
    if (line.width() + remark.width() <= room) line.add(remark);
    return line.link_to(found.wait.site.function);
  }

  Table waits_table(std::span<const SpreadWait> waits) const {
    const auto describe_wait = [this](const SpreadWait& found) {
      const auto& [part, wait, spread] = found;
      const Site &place = tree_.site(wait.site.best(tree_)), &function = tree_.site(wait.site.function);
      std::vector<std::string> path;
      for (const CallSite& step : waits_->path_to(wait)) path.push_back(step.text(tree_));
      return Values{part_keys.at(index_of(part->part)),
                    full_name_of(tree_, wait.callee),
                    function.full_name(),
                    text_or_nothing(function.module),
                    text_or_nothing(place.file),
                    number_or_nothing(place.line),
                    joined(path, " > "),
                    wait.seconds,
                    share_of(wait.seconds, wall_),
                    spread.min(),
                    spread.mean,
                    spread.max(),
                    spread.label(analysis_.run(), spread.most),
                    Fitted([this, &found](int room) { return label(found, room); })};
    };
    return {"waits",
            {"part",
             "call",
             "function",
             "module",
             "file",
             {"line", Type::number},
             "path",
             {"seconds", Type::seconds},
             {"share", Type::share},
             {"min", Type::seconds},
             {"mean", Type::seconds},
             {"max", Type::seconds},
             "max_on",
             derived("label")},
            rows_of(waits, all_rows, describe_wait)};
  }

  const Analysis& analysis_;
  const CallTree& tree_;
  double wall_;
  std::optional<Waits> waits_;  // worked out on first use
};

}  // namespace

void report_wall_time(const Analysis& analysis, const ViewOptions& options, Report& report) {
  if (!analysis.experiment().time) return;
  WallTimeView view(analysis);
  report.is_for_people() ? view.show(options, report) : view.publish(options, report);
}

void tell_what_is_set_aside(const Analysis& analysis, Report& report) {
  if (analysis.set_aside().empty()) return;
  const SetAside count = count_set_aside(analysis);
  // Such as the moment for which `env` had no core.
  if (count.threads == 0 &&
      count.seconds < notable_share * job_total(analysis, analysis.experiment().time->wall))
    return;
  std::vector<std::string> kinds;
  if (count.threads > 0) kinds.push_back(counted(count.threads, "sleeping thread") + " (see --threads 0-)");
  if (count.processes > 0)
    kinds.push_back(counted(count.processes, "waiting process", "waiting processes") +
                    " (see --processes 0-)");
  report.paragraph({Line("  "),
                    fmt::format("Set aside: {} of {}.", seconds(count.seconds), joined(kinds, " and ")),
                    Style::faint,
                    {},
                    {Need::remark}});
}

}  // namespace sonde::viewer
