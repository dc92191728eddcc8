#include "hpcrun-like/launcher/launch.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "common/error.hpp"
#include "common/installation.hpp"
#include "hpcrun-like/launcher/directory.hpp"
#include "hpcrun-like/launcher/program.hpp"
#include "hpcrun-like/launcher/sources.hpp"

namespace sonde::launcher {
namespace {

int print(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  return 0;
}

void set_users_variables(const Options& options) {
  for (const std::string& assignment : options.environment) {
    const std::size_t equals = assignment.find('=');
    setenv(assignment.substr(0, equals).c_str(), assignment.substr(equals + 1).c_str(), 1);
  }
}

// Rank 0 always is, and the others follow at even distances.
bool is_measured(const Options& options, const Job& job) {
  constexpr double rounding = 1e-9;
  const auto measured_below = [&](double rank) {
    return std::ceil(rank * options.process_fraction - rounding);
  };
  const std::uint32_t rank = job.rank.value_or(0);
  return (rank == 0 || measured_below(rank + 1) > measured_below(rank)) &&
         (!options.local_ranks ||
          std::ranges::count(*options.local_ranks, job.local_rank.value_or(rank)) > 0);
}

void adapt_to_program(const Program& program, Plan& plan) {
  const std::string name = std::filesystem::path(program.path).filename();
  constexpr std::string_view launchers[] = {"mpirun", "mpiexec", "srun", "jsrun", "orterun", "prterun"};
  if (std::ranges::count(launchers, name.substr(0, name.find('.'))) > 0) {
    plan.warn("this measures the launcher itself as rank 0; write `" + name +
              " ... sonde run PROGRAM` instead");
  }
  // AddressSanitizer refuses to start unless it is the first library.
  if (std::ranges::any_of(program.libraries,
                          [](const std::string& library) { return library.starts_with("libasan."); })) {
    append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
  }
}

void plan_process(const Options& options, const Job& job, const Destination& destination, Plan& plan) {
  plan.set("directory", destination.directory);
  plan.set("rank_directory", destination.rank_directory);
  plan.set("run", destination.run);
  plan.set("pid", std::to_string(getpid()));
  if (job.rank) plan.set("rank", std::to_string(*job.rank));
  if (job.rank) plan.set("rank_count", std::to_string(job.rank_count));
  if (options.python) plan.set("python", library_path("python").string());
  if (options.unwinder != "fast") plan.set("unwinder", options.unwinder);
  const std::pair<const char*, bool> switches[] = {
      {"trace", options.trace},
      {"delay", options.delay},
      {"keep_recursion", options.keep_recursion},
      {"separate_threads", options.separate_threads},
      {"no_children", !options.children},
      {"buffered", options.writer == "auto" ? !destination.is_local : options.writer == "thread"}};
  for (const auto& [key, is_on] : switches) {
    if (is_on) plan.set(key, "1");
  }
}

int measure(const Options& options) {
  // Everything that can be wrong is found before anything is written.
  if (options.command.empty())
    throw Error("no program to run; write `sonde run [OPTIONS] PROGRAM [ARGUMENTS]`");
  const Job job = find_job();
  set_users_variables(options);
  Plan plan;
  plan_events(options, plan);
  adapt_to_program(examine_program(options.command.front()), plan);
  if (options.request == Request::check) return 0;

  // One rank speaks for the job.
  if (job.rank.value_or(0) == 0) {
    std::ranges::for_each(options.notes, inform);
    std::ranges::for_each(plan.warnings(), warn);
  }

  const Destination destination = claim_destination(options, job);
  Command command = options.command;
  if (is_measured(options, job)) {
    plan_process(options, job, destination, plan);
    plan.apply(command);
  } else {
    record_skipped_rank(destination, options, job);
  }
  exec_command(command);
}

}  // namespace

int launch(const Options& options) {
  switch (options.request) {
    case Request::help: return print(usage());
    case Request::version: return print("sonde " + std::string(version()) + "\n");
    case Request::list_options_with_values: return print(options_with_values());
    case Request::list_events: exec_command({tool_path("sonde-events")});
    case Request::check:
    case Request::run: break;
  }
  try {
    return measure(options);
  } catch (const AlreadyReported&) {
    return 1;
  }
}

}  // namespace sonde::launcher
