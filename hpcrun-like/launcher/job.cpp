#include "hpcrun-like/launcher/job.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "common/error.hpp"
#include "common/text.hpp"

namespace sonde::launcher {
namespace {

// Each is a list of variables.
struct Launcher {
  const char* rank;
  const char* rank_count;
  const char* job;
};

// An MPI's own launcher comes first: inside an allocation it inherits the scheduler's variables, which then
// describe its daemons. A batch script's SLURM_NTASKS is no count of running ranks.
constexpr Launcher launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE OMPI_MCA_ess_base_jobid"},
    {"PMIX_RANK", "PMI_SIZE JSM_NAMESPACE_SIZE FLUX_JOB_SIZE SLURM_STEP_NUM_TASKS", "PMIX_NAMESPACE"},
    {"PMI_RANK", "PMI_SIZE", "PMI_JOBID FLUX_JOB_ID PALS_APID SLURM_JOB_ID"},
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "PMIX_NAMESPACE"},
    {"PALS_RANKID", "PMI_SIZE", "PALS_APID"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID SLURM_STEP_ID"},
};

constexpr const char* local_rank_variables =
    "OMPI_COMM_WORLD_LOCAL_RANK MPI_LOCALRANKID PMI_LOCAL_RANK JSM_NAMESPACE_LOCAL_RANK PALS_LOCAL_RANKID "
    "FLUX_TASK_LOCAL_ID SLURM_LOCALID";

constexpr const char* batch_variables =
    "LSB_JOBID COBALT_JOBID PBS_JOBID_SHORT PBS_JOBID SLURM_JOB_ID JOB_ID FLUX_JOB_ID";

// The name of the first that is set, or an empty one.
std::string first_set(const char* names) {
  for (const std::string& name : split(names, ' ')) {
    if (!variable(name.c_str()).empty()) return name;
  }
  return "";
}

std::optional<std::uint32_t> first_number(const char* names) {
  const std::string name = first_set(names);
  if (name.empty()) return std::nullopt;
  const auto number = parse_unsigned(variable(name.c_str()));
  if (!number || *number > std::numeric_limits<std::int32_t>::max()) {
    throw Error(name + " is '" + variable(name.c_str()) +
                "', which is no rank or count of ranks; unset or correct it");
  }
  return *number;
}

}  // namespace

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Job find_job() {
  Job job{.batch_id = variable(first_set(batch_variables).c_str())};
  std::ranges::replace(job.batch_id, '/', '_');
  for (const Launcher& launcher : launchers) {
    job.rank = first_number(launcher.rank);
    if (!job.rank) continue;
    job.rank_count = first_number(launcher.rank_count).value_or(0);
    job.local_rank = first_number(local_rank_variables);
    for (const std::string& name : split(launcher.job, ' ')) {
      const std::string part = variable(name.c_str());
      if (!part.empty()) job.name += (job.name.empty() ? "" : ".") + part;
    }
    break;
  }
  return job;
}

}  // namespace sonde::launcher
