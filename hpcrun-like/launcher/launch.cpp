#include "hpcrun-like/launcher/launch.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <set>

#include "common/environment.hpp"
#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/launchers.hpp"
#include "hpcrun-like/base/exec_stamp.hpp"
#include "hpcrun-like/launcher/intercepted.hpp"
#include "hpcrun-like/launcher/sources.hpp"

namespace sonde::launcher {
namespace {

void set_users_variables(const Options& options) {
  for (const std::string& assignment : options.environment) {
    const std::size_t equals = assignment.find('=');
    setenv(assignment.substr(0, equals).c_str(), assignment.substr(equals + 1).c_str(), 1);
  }
}

std::uint64_t measured_fraction(const Options& options) {
  return static_cast<std::uint64_t>(options.process_fraction * whole_fraction);
}

bool is_measured(const Options& options, const Job& job) {
  const std::uint32_t rank = job.rank.value_or(0);
  // A process that is no rank may be about to start some.
  return !job.rank || (is_in_fraction(rank, measured_fraction(options)) &&
                       (!options.local_ranks ||
                        std::ranges::count(*options.local_ranks, job.local_rank.value_or(rank)) > 0));
}

// Open MPI's launcher reaches other nodes through ssh, where there is no Slurm, and keeps its environment to
// itself.
bool starts_ranks_through_ssh(const Program& program, const Command& command) {
  std::error_code error;
  const std::string name = std::filesystem::canonical(program.path, error).filename();
  constexpr std::string_view names_hosts[] = {"-H",         "-host",        "--host",       "-hostfile",
                                              "--hostfile", "-machinefile", "--machinefile"};
  return (name == "orterun" || name == "prte" || name == "prterun") && variable("SLURM_JOB_ID").empty() &&
         (!variable("PBS_NODEFILE").empty() ||
          std::ranges::find_first_of(command, names_hosts) != command.end());
}

void adapt_to_program(const Program& program, const Command& command, Plan& plan) {
  const std::string name = std::filesystem::path(program.path).filename();
  if (starts_ranks_through_ssh(program, command))
    plan.warn("ranks on other nodes will not be measured; write `" + name +
              " ... sonde run PROGRAM` instead");
  // The first passes on no environment, and the second gives no count of ranks.
  if (name == "mpirun_rsh" || name == "aprun") {
    plan.warn("this measures the launcher itself as rank 0; write `" + name +
              " ... sonde run PROGRAM` instead");
  }
}

void plan_process(const Options& options, const Job& job, const Destination& destination, Plan& plan) {
  plan.set(Setting::directory, destination.directory);
  plan.set(Setting::rank_directory, destination.rank_directory);
  plan.set(Setting::run, destination.run);
  plan.set(Setting::pid, std::to_string(getpid()));
  plan_job(job, plan);
  if (options.process_fraction < 1) plan.set(Setting::fraction, std::to_string(measured_fraction(options)));
  // The lowest comes first, and reads the events that count for the whole node.
  if (options.local_ranks) {
    for (const auto local_rank : std::set(options.local_ranks->begin(), options.local_ranks->end()))
      plan.set(Setting::only_local_rank, std::to_string(local_rank));
  }
  plan.set(Setting::launch_pid, std::to_string(getpid()));  // "pid" changes in the ranks that a script starts
  plan.set(Setting::launcher_cpu, std::to_string(std::clock() * (1'000'000'000 / CLOCKS_PER_SEC)));
  if (options.python) plan.set(Setting::python, library_path("python").string());
  if (options.unwinder != "fast") plan.set(Setting::unwinder, options.unwinder);
  const std::pair<Setting, bool> switches[] = {
      {Setting::trace, options.trace},
      {Setting::delay, options.delay},
      {Setting::keep_recursion, options.keep_recursion},
      {Setting::separate_threads, options.separate_threads},
      {Setting::no_children, !options.children},
      {Setting::local, options.writer == "auto" ? destination.is_local : options.writer == "mapped"}};
  for (const auto& [key, is_on] : switches) {
    if (is_on) plan.set(key, "1");
  }
}

int measure(const Options& options) {
  // Everything that can be wrong is found before anything is written.
  if (options.command.empty())
    throw Error("no program to run; write `sonde run [OPTIONS] PROGRAM [ARGUMENTS]`");
  const Job job = find_job();
  Plan plan = plan_run(options, job);
  if (options.only_checks) return 0;

  // One rank speaks for the job.
  if (job.rank.value_or(0) == 0) {
    std::ranges::for_each(options.notes, inform);
    std::ranges::for_each(plan.warnings(), warn);
  }

  const Destination destination = claim_destination(options, job);
  exec_command(prepare_process(options, job, destination, plan));
}

}  // namespace

Plan plan_run(const Options& options, const Job& job) {
  set_users_variables(options);
  Plan plan;
  plan_events(options, plan);
  const Program program = examine_program(options.command.front());
  add_mpi_if_used(options, program, job.rank.has_value(), plan);
  adapt_to_program(program, options.command, plan);
  return plan;
}

Command prepare_process(const Options& options, const Job& job, const Destination& destination, Plan& plan) {
  Command command = options.command;
  if (is_measured(options, job)) {
    plan_process(options, job, destination, plan);
    plan.apply(command);
    setenv(runtime::exec_stamp_variable, runtime::ExecStamp::of_this_thread().text().c_str(), 1);
  } else {
    record_skipped_rank(destination, options, job);
    // Or a site that measures every job would take this rank up.
    unsetenv("SONDE_AUTO");
  }
  return command;
}

int launch(const Options& options) {
  if (options.answer) return std::fputs(options.answer->c_str(), stdout) < 0 ? 1 : 0;
  if (options.lists_events) exec_command({tool_path("sonde-events")});
  try {
    return measure(options);
  } catch (const AlreadyReported&) {
    return 1;
  }
}

}  // namespace sonde::launcher
