#include "hpcrun-like/launcher/job.hpp"

#include <algorithm>
#include <limits>

#include "common/environment.hpp"
#include "common/error.hpp"
#include "common/launchers.hpp"
#include "common/text.hpp"

namespace sonde::launcher {
namespace {

constexpr const char* local_rank_variables =
    "OMPI_COMM_WORLD_LOCAL_RANK MPI_LOCALRANKID PMI_LOCAL_RANK JSM_NAMESPACE_LOCAL_RANK PALS_LOCAL_RANKID "
    "FLUX_TASK_LOCAL_ID SLURM_LOCALID";

constexpr const char* batch_variables =
    "LSB_JOBID COBALT_JOBID PBS_JOBID_SHORT PBS_JOBID SLURM_JOB_ID JOB_ID FLUX_JOB_ID";

std::optional<std::uint32_t> first_number(const char* names) {
  const std::string name = first_set(names);
  if (name.empty()) return std::nullopt;
  const auto number = parse_unsigned(variable(name));
  if (!number || *number > std::numeric_limits<std::int32_t>::max()) {
    throw Error(name + " is '" + variable(name) +
                "', which is no rank or count of ranks; unset or correct it");
  }
  return *number;
}

}  // namespace

Job find_job() {
  Job job{.batch_id = variable(first_set(batch_variables))};
  std::ranges::replace(job.batch_id, '/', '_');
  for (const LauncherVariables& launcher : launchers) {
    job.rank = first_number(launcher.rank);
    if (!job.rank) continue;
    job.rank_count = first_number(launcher.rank_count).value_or(0);
    job.local_rank = first_number(local_rank_variables);
    for (const std::string& name : split(launcher.job, ' ')) {
      const std::string part = variable(name);
      if (!part.empty()) job.name += (job.name.empty() ? "" : ".") + part;
    }
    break;
  }
  return job;
}

}  // namespace sonde::launcher
