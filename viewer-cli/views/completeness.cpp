#include "viewer-cli/views/completeness.hpp"

#include <fmt/format.h>

#include <map>
#include <vector>

#include "viewer-cli/views/trust.hpp"

namespace sonde::viewer {
namespace {

constexpr std::int64_t killed = -1;  // in place of an exit status

// If a rank is a script, its last command gives the status, and the program that did the work may have failed
// unnoticed. The children that a program forks are its own business: a pool kills its workers.
std::vector<const Process*> processes_that_matter(const Analysis& analysis) {
  const auto work_of = [](const Process* process) {
    return process->cpu_seconds() + process->children_cpu_seconds;
  };
  std::vector<const Process*> processes;
  std::map<std::uint32_t, const Process*> launched, busiest_child;  // by rank
  for (const Process& process : analysis.run().processes) {
    if (process.skipped || process.ending == schema::run::endings::exec ||
        !analysis.settings().ranks.contains(process.rank))
      continue;
    if (!process.is_child) processes.push_back(&process);
    const Process*& known = (process.is_child ? busiest_child : launched)[process.rank];
    if (known == nullptr || work_of(&process) > work_of(known)) known = &process;
  }
  for (const auto& [rank, child] : busiest_child) {
    const Process* script = launched[rank];
    if (script != nullptr && script->is_set_aside && script->program != child->program)
      processes.push_back(child);
  }
  return processes;
}

// The first process that has each status.
std::map<std::int64_t, const Process*> failures_of(const Analysis& analysis) {
  std::map<std::int64_t, const Process*> failures;
  for (const Process* process : processes_that_matter(analysis)) {
    const bool has_exited = process->ending == schema::run::endings::exit;
    if (has_exited ? process->exit_status != 0
                   : process->ending == schema::run::endings::none && !process->exits_unseen)
      failures.try_emplace(has_exited ? process->exit_status : killed, process);
  }
  return failures;
}

}  // namespace

std::string why_incomplete(const Analysis& run, const Analysis& other) {
  const Trust trust = assess(run);
  if (!trust.ended_early.empty())
    return named_ranges("rank", trust.ended_early) +
           (run.run().seems_to_run() ? " ended early or may still be running" : " ended early");
  if (!trust.absent.empty())
    return named_ranges("rank", trust.absent) + (trust.absent.size() == 1 ? " is absent" : " are absent");
  const auto usual = failures_of(other);
  for (const auto& [status, process] : failures_of(run)) {
    if (usual.contains(status)) continue;
    return fmt::format(
        "{}rank {} {}", process->is_child ? fmt::format("{} on ", base_name(process->program)) : "",
        process->rank, status == killed ? "ended early" : fmt::format("exited with status {}", status));
  }
  return {};
}

}  // namespace sonde::viewer
