// This process's place in its job, from the launcher's environment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "hpcrun-like/launcher/plan.hpp"

namespace sonde::launcher {

// The first that is set holds the id of the batch job.
inline constexpr const char* batch_variables =
    "LSB_JOBID COBALT_JOBID PBS_JOBID_SHORT PBS_JOBID SLURM_JOB_ID JOB_ID FLUX_JOB_ID";

struct Job {
  std::optional<std::uint32_t> rank;  // none for a serial program
  std::optional<std::uint32_t> local_rank;
  std::uint32_t rank_count = 0;  // 0 if the launcher does not say
  std::string name;              // the same for all ranks of one launch; may be empty
  std::uint64_t name_hash = 0;
  bool may_spawn = false;  // the launcher serves MPI_Comm_spawn
  std::string launches;    // see measurement::Process
  std::string batch_id;    // of the allocation; may be empty
};

Job find_job();

// Tells the runtime this place, and which launchers' variables were set already: see runtime/rank.hpp.
void plan_job(const Job& job, Plan& plan);

}  // namespace sonde::launcher
