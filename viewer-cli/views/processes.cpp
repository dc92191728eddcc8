#include "viewer-cli/views/processes.hpp"

#include <fmt/format.h>

#include "common/error.hpp"
#include "viewer-cli/text/table.hpp"

namespace sonde::viewer {
namespace {

struct Listed {
  std::size_t id;
  const Process* process;
  double value = 0;
  std::uint64_t samples = 0;
  std::uint64_t threads = 0;
};

std::vector<Listed> listed_processes(const Analysis& analysis) {
  const std::vector<Process>& processes = analysis.run().processes;
  std::vector<Listed> listed;
  listed.reserve(processes.size());
  for (const Process& process : processes) listed.push_back({listed.size(), &process});
  const std::vector<double> values = analysis.by_thread(analysis.tree().whole(), analysis.primary());
  for (std::size_t index = 0; index < values.size(); ++index) {
    const Thread& thread = *analysis.threads()[index];
    if (!thread.process) continue;
    Listed& owner = listed[*thread.process];
    owner.value += values[index];
    owner.samples += thread.counts.samples;
    owner.threads += thread.is_stream ? 0 : thread.merged;
  }
  std::erase_if(listed, [&](const Listed& item) {
    return !analysis.settings().ranks.contains(item.process->rank) ||
           !analysis.settings().processes.contains(item.id);
  });
  return listed;
}

Line ending_of(const Process& process) {
  if (process.skipped) return Line("skipped", Style::faint);
  if (process.ending == "none") return Line("unfinished", Style::warning);
  if (process.ending != "exit") return Line(process.ending);
  return Line(fmt::format("exit {}", process.exit_status),
              process.exit_status == 0 ? Style::plain : Style::warning);
}

}  // namespace

void print_processes(const Analysis& analysis, const ViewOptions& options, Page& page) {
  if (!analysis.run().is_recorded)
    throw Error("only databases that Sonde built from its own measurements record processes");
  TextTable table({{"id"},
                   {"rank"},
                   {"measured"},
                   {"wall"},
                   {"CPU"},
                   {"memory"},
                   {"ending", Align::left},
                   {"process", Align::left}});
  const std::vector<Listed> listed = listed_processes(analysis);
  const std::size_t shown = options.rows_to_show(listed.size());
  for (const Listed& item : std::span(listed).first(shown)) {
    const Process& process = *item.process;
    table.add_row(
        {Line(std::to_string(item.id)), Line(std::to_string(process.rank)),
         Line(quantity(item.value, analysis.metric().unit)), Line(seconds(process.wall_seconds)),
         Line(seconds(process.cpu_seconds())),
         Line(quantity(static_cast<double>(process.peak_memory_bytes), Unit::bytes)), ending_of(process),
         Line(process.is_child ? "child " : "", Style::loop)
             .add(process.command)
             .add(fmt::format("  pid {} on {}, CPUs {}", process.pid, process.host, process.binding),
                  Style::faint)});
  }
  page.add(table.lines(page.limit()));
  if (shown < listed.size()) page.add(Line(fmt::format("… {} more", listed.size() - shown), Style::faint));
}

void write_processes(const Analysis& analysis, const ViewOptions& /*options*/, DataWriter& data) {
  data.table("processes", {"id",
                           "rank",
                           "is_child",
                           "skipped",
                           "pid",
                           "image",
                           "host",
                           "program",
                           "command",
                           "binding",
                           "start_ns",
                           "wall_seconds",
                           "user_seconds",
                           "system_seconds",
                           "paused_cpu_seconds",
                           "peak_memory_bytes",
                           "ending",
                           "exit_status",
                           "threads",
                           "samples",
                           "value"});
  for (const Listed& item : listed_processes(analysis)) {
    const Process& process = *item.process;
    data.row({item.id,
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
              process.ending == "exit" ? Value(process.exit_status) : Value(),
              item.threads,
              item.samples,
              item.value});
  }
}

}  // namespace sonde::viewer
