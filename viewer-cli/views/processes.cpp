#include "viewer-cli/views/processes.hpp"

#include <fmt/format.h>

#include "common/error.hpp"
#include "viewer-cli/topics/hangs/topic.hpp"

namespace sonde::viewer {
namespace {

struct Usage {
  double value = 0;
  std::uint64_t samples = 0;
  std::uint64_t threads = 0;
};

std::vector<Usage> usage_by_process(const Analysis& analysis) {
  std::vector<Usage> usage(analysis.run().processes.size());
  const std::vector<double> values = analysis.by_thread(analysis.tree().whole(), analysis.primary());
  for (std::size_t index = 0; index < values.size(); ++index) {
    const Thread& thread = *analysis.threads()[index];
    if (!thread.process) continue;
    Usage& owner = usage[*thread.process];
    owner.value += values[index];
    owner.samples += thread.counts.samples;
    owner.threads += thread.is_stream ? 0 : thread.merged;
  }
  return usage;
}

std::vector<std::size_t> chosen_processes(const Analysis& analysis) {
  std::vector<std::size_t> chosen;
  for (std::size_t id = 0; id < analysis.run().processes.size(); ++id) {
    if (analysis.settings().ranks.contains(analysis.run().processes[id].rank) &&
        analysis.settings().processes.contains(id))
      chosen.push_back(id);
  }
  return chosen;
}

Line ending_of(const Process& process) {
  if (process.skipped) return Line("skipped", Style::faint);
  if (process.ending == schema::run::endings::none && process.exits_unseen)
    return Line("unseen", Style::faint);
  if (process.ending == schema::run::endings::none)
    return Line(process.exit_status != 0 ? signal_name(process.exit_status) : "unfinished", Style::warning);
  if (process.ending != schema::run::endings::exit) return Line(process.ending);
  return Line(fmt::format("exit {}", process.exit_status),
              process.exit_status == 0 ? Style::plain : Style::warning);
}

Values describe_process(std::size_t id, const Process& process, const Usage& usage) {
  Line label(process.is_child ? "child " : "", Style::loop);
  label.add(process.command)
      .add(fmt::format("  pid {} on {}, CPUs {}", process.pid, process.host, process.binding), Style::faint);
  return {id,
          process.rank,
          process.is_child,
          process.skipped,
          process.pid,
          process.image,
          process.host,
          process.program,
          process.command,
          process.binding,
          process.start_ns,
          process.wall_seconds,
          process.user_seconds,
          process.system_seconds,
          process.paused_cpu_seconds,
          process.peak_memory_bytes,
          process.ending,
          process.ending == schema::run::endings::exit ? Value(process.exit_status) : Value(),
          usage.threads,
          usage.samples,
          usage.value,
          process.exits_unseen,
          process.update_interval_seconds,
          process.helper_cpu_seconds,
          process.unmeasured_children_seconds,
          process.is_set_aside,
          process.cpu_seconds(),
          ending_of(process),
          label};
}

}  // namespace

Table processes_table(const Analysis& analysis, const ViewOptions& options) {
  const TableColumns columns{{"id", Type::number},
                             {"rank", Type::number},
                             {"is_child", Type::truth},
                             {"skipped", Type::truth},
                             {"pid", Type::number},
                             {"image", Type::number},
                             "host",
                             "program",
                             "command",
                             "binding",
                             {"start_ns", Type::number},
                             {"wall_seconds", Type::seconds},
                             {"user_seconds", Type::seconds},
                             {"system_seconds", Type::seconds},
                             {"paused_cpu_seconds", Type::seconds},
                             {"peak_memory_bytes", Type::bytes},
                             "ending",
                             {"exit_status", Type::number},
                             {"threads", Type::count},
                             {"samples", Type::count},
                             {"value", analysis.metric().unit},
                             {"exits_unseen", Type::truth},
                             {"update_interval_seconds", Type::seconds},
                             {"helper_cpu_seconds", Type::seconds},
                             {"unmeasured_children_seconds", Type::seconds},
                             {"set_aside", Type::truth},
                             derived("cpu_seconds", Type::seconds),
                             derived("outcome"),
                             derived("label")};
  const std::size_t count = chosen_processes(analysis).size(), shown = options.rows_to_show(count);
  const auto make = [&analysis, shown](const AddRow& add) {
    const std::vector<std::size_t> chosen = chosen_processes(analysis);
    const std::vector<Usage> usage = usage_by_process(analysis);
    for (const std::size_t id : std::span(chosen).first(shown))
      add(describe_process(id, analysis.run().processes[id], usage[id]));
  };
  return {"processes", columns, {make, count - shown}};
}

void report_processes(const Analysis& analysis, const ViewOptions& options, Report& report) {
  if (!analysis.run().is_recorded && report.is_for_people())
    throw Error("only databases that Sonde built from its own measurements record processes");
  report.table(processes_table(analysis, options), {.columns = {{"id", "id"},
                                                                {"rank", "rank"},
                                                                {"measured", "value"},
                                                                {"wall", "wall_seconds"},
                                                                {"CPU", "cpu_seconds"},
                                                                {"memory", "peak_memory_bytes"},
                                                                {"ending", "outcome"},
                                                                {"process", "label"}}});
}

}  // namespace sonde::viewer
