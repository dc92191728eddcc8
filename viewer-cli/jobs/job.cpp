#include "viewer-cli/jobs/job.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/error.hpp"
#include "viewer-cli/findings/findings.hpp"
#include "viewer-cli/model/census.hpp"
#include "viewer-cli/model/cores.hpp"
#include "viewer-cli/model/run_size.hpp"
#include "viewer-cli/model/spending.hpp"
#include "viewer-cli/model/wall_seconds.hpp"
#include "viewer-cli/topics/mpi/efficiency.hpp"

namespace sonde::viewer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobSummary, name, stamp, state, program, command, start_ns, wall_seconds,
                                   runs, ranks, nodes, threads, cores, efficiency, efficiency_kind, core_use,
                                   finding_kind, finding, remedy, saving_seconds)

namespace {

std::string_view state_of(const RunFacts& run) {
  if (run.seems_to_run()) return job_states::running;
  const auto has_failed = [](const Process& process) {
    return !process.is_child && process.exit_status != 0;
  };
  if (std::ranges::any_of(run.processes, has_failed)) return job_states::failed;
  return std::ranges::any_of(run.processes, &Process::ended_early) ? job_states::killed
                                                                   : job_states::finished;
}

void add_efficiencies(const Analysis& analysis, JobSummary& job) {
  for (const auto& [rank, cores] : Cores(analysis).by_rank()) job.cores += cores;
  if (analysis.metric().is_clock() && analysis.metric().unit == Unit::seconds && job.wall_seconds > 0) {
    const double busy_cores =
        spent(analysis, analysis.tree().whole(), Activity::computing) / job.wall_seconds;
    if (job.cores > 0) job.core_use = std::min(busy_cores / job.cores, 1.0);
    job.efficiency = std::min(share_of(busy_cores, static_cast<double>(size_of(analysis).workers)), 1.0);
    job.efficiency_kind = "threads";
  }
  if (const std::optional<Efficiency> of_mpi = efficiency_of(analysis)) {
    job.efficiency = of_mpi->parallel();
    job.efficiency_kind = "mpi";
  }
}

void add_top_finding(const Analysis& analysis, JobSummary& job) {
  const std::vector<Finding> found = find_problems(analysis);
  if (found.empty()) return;
  const Finding& top = found.front();
  job.finding_kind = top.kind.name;
  job.finding = top.headline;
  job.remedy = top.remedy;
  job.saving_seconds = top.kind.has_saving ? top.seconds : 0;
}

}  // namespace

JobSummary summarise_job(const Analysis& analysis) {
  const RunFacts& run = analysis.run();
  const Census census = take_census(analysis);
  JobSummary job{.state = std::string(state_of(run)),
                 .program = std::filesystem::path(run.program).filename(),
                 .command = std::string(run.command),
                 .wall_seconds = wall_seconds_of(analysis),
                 .runs = run.runs_found,
                 .ranks = std::max<std::uint64_t>(census.ranks, run.launched_ranks),
                 .nodes = census.nodes,
                 .threads = census.threads};
  if (!run.processes.empty()) job.start_ns = std::ranges::min(run.processes, {}, &Process::start_ns).start_ns;
  add_efficiencies(analysis, job);
  add_top_finding(analysis, job);
  return job;
}

// Unlike JSON, CBOR carries a command that is not UTF-8.
std::string encode_jobs(const std::vector<JobSummary>& jobs) {
  std::string bytes;
  nlohmann::json::to_cbor(jobs, bytes);
  return bytes;
}

std::vector<JobSummary> decode_jobs(std::string_view bytes) {
  try {
    return nlohmann::json::from_cbor(bytes);
  } catch (const nlohmann::json::exception&) {
    throw Error("the summary of jobs is damaged");
  }
}

}  // namespace sonde::viewer
