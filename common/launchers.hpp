// How each launcher of parallel jobs tells a process its place.
#pragma once

namespace sonde {

// Each is a list of variables, with spaces between them.
struct LauncherVariables {
  const char* rank;
  const char* rank_count;
  const char* local_rank_count;
  const char* job;
};

// An MPI's own launcher comes first: inside an allocation it inherits the scheduler's variables, PMIx's among
// them, which then describe its daemons. A batch script's SLURM_NTASKS is no count of running ranks.
inline constexpr LauncherVariables launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
     "PMIX_NAMESPACE OMPI_MCA_ess_base_jobid"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", "PMI_JOBID FLUX_JOB_ID PALS_APID SLURM_JOB_ID"},
    {"PMIX_RANK", "PMI_SIZE JSM_NAMESPACE_SIZE FLUX_JOB_SIZE SLURM_STEP_NUM_TASKS",
     "JSM_NAMESPACE_LOCAL_SIZE", "PMIX_NAMESPACE"},
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_LOCAL_SIZE", "PMIX_NAMESPACE"},
    {"PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_SIZE", "PALS_APID"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "", "FLUX_JOB_ID"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "", "SLURM_JOB_ID SLURM_STEP_ID"},
};

}  // namespace sonde
