// How each launcher of parallel jobs tells a process its place. The runtime reads this too, so nothing here
// allocates or throws.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

namespace sonde {

// Each text is a list of variables, with spaces between them.
struct LauncherVariables {
  std::string_view rank;
  std::string_view rank_count;
  std::string_view local_rank;
  std::string_view local_rank_count;
  std::string_view job;
  std::string_view spawned;    // set in a world that MPI_Comm_spawn has made
  std::string_view witnesses;  // must all be set, where anyone might use the rank's name for something else
  bool yields_to_as_many = false;  // to an earlier row with as many ranks, of which scripts make copies
};

inline constexpr std::string_view managers_local_rank =
    "MPI_LOCALRANKID PMI_LOCAL_RANK JSM_NAMESPACE_LOCAL_RANK PALS_LOCAL_RANKID FLUX_TASK_LOCAL_ID "
    "SLURM_LOCALID";

// A launcher comes before those that may have started it, since it inherits their variables, which then
// describe its daemons. A batch script's SLURM_NTASKS is no count of running ranks.
inline constexpr LauncherVariables launchers[] = {
    {"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "TORCHELASTIC_RUN_ID", "",
     "TORCHELASTIC_RUN_ID"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE", "PMIX_NAMESPACE OMPI_MCA_ess_base_jobid", "OMPI_PARENT_PORT"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE",
     "MPIRUN_ID", "PMI_SPAWNED"},
    {"PMI_RANK", "PMI_SIZE", managers_local_rank, "MPI_LOCALNRANKS PALS_LOCAL_SIZE",
     "PMI_JOBID FLUX_JOB_ID PALS_APID SLURM_JOB_ID", "PMI_SPAWNED"},
    {"PMI_ID", "PMI_SIZE", managers_local_rank, "MPI_LOCALNRANKS", "SLURM_JOB_ID", "PMI_SPAWNED", "PMI_PORT"},
    {"PMIX_RANK", "PMI_SIZE JSM_NAMESPACE_SIZE FLUX_JOB_SIZE SLURM_STEP_NUM_TASKS", managers_local_rank,
     "JSM_NAMESPACE_LOCAL_SIZE PALS_LOCAL_SIZE", "PMIX_NAMESPACE"},
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_LOCAL_RANK", "JSM_NAMESPACE_LOCAL_SIZE",
     "PMIX_NAMESPACE"},
    {"PALS_RANKID", "PMI_SIZE SLURM_STEP_NUM_TASKS", managers_local_rank, "PALS_LOCAL_SIZE", "PALS_APID"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID", "", "FLUX_JOB_ID"},
    {"ALPS_APP_PE", "", "", "", "ALPS_APP_ID"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "", "SLURM_JOB_ID SLURM_STEP_ID"},
    // PyTorch's convention, which DeepSpeed and others follow.
    {"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE LOCAL_SIZE", "", "", "LOCAL_RANK MASTER_ADDR",
     true},
};

// Gives a variable's value, or nothing if it is not set.
using Environment = std::string_view (*)(std::string_view name);

template <class Visit>
constexpr void for_each_name(std::string_view names, Visit visit) {
  while (!names.empty()) {
    const std::string_view name(names.begin(), std::ranges::find(names, ' '));
    visit(name);
    names.remove_prefix(std::min(name.size() + 1, names.size()));
  }
}

struct JobPlace {
  const LauncherVariables* launcher = nullptr;
  std::uint32_t rank = 0;
  std::uint32_t rank_count = 0;  // 0 if the launcher does not say
  std::optional<std::uint32_t> local_rank;
  std::uint32_t local_rank_count = 0;  // likewise
  bool is_spawned = false;
  std::uint64_t job = 0;        // a hash of the job's name; 0 if it has none
  std::string_view unreadable;  // a variable that should hold a number, and does not

  // The same for all ranks of one launch.
  constexpr std::uint64_t launch() const { return job * 31 + rank_count; }
  // The same for all that inherit these variables.
  constexpr std::uint64_t fingerprint() const {
    return (launch() * 0x100000001b3 + rank) * 64 + static_cast<std::uint64_t>(launcher - launchers);
  }
};

// What one launcher's variables say, if they are set.
constexpr std::optional<JobPlace> place_given_by(const LauncherVariables& launcher, Environment environment) {
  if (environment(launcher.rank).empty()) return std::nullopt;
  JobPlace place{&launcher};
  const auto first_number = [&](std::string_view names) {
    std::optional<std::uint32_t> number;
    for_each_name(names, [&](std::string_view name) {
      const std::string_view digits = number ? "" : environment(name);
      for (const char digit : digits) {
        constexpr std::uint32_t largest_before_a_digit = 99'999'999;
        if (digit < '0' || digit > '9' || number > largest_before_a_digit) place.unreadable = name;
        number = number.value_or(0) * 10 + (digit - '0');
      }
    });
    return number;
  };
  place.rank = first_number(launcher.rank).value_or(0);
  place.rank_count = first_number(launcher.rank_count).value_or(0);
  place.local_rank = first_number(launcher.local_rank);
  place.local_rank_count = first_number(launcher.local_rank_count).value_or(0);
  const std::string_view spawned = launcher.spawned.empty() ? "" : environment(launcher.spawned);
  place.is_spawned = !spawned.empty() && spawned != "0";
  for_each_name(launcher.job, [&](std::string_view name) {
    for (const char letter : environment(name)) place.job = (place.job ^ letter) * 0x100000001b3;
  });
  if (launcher.witnesses.empty()) return place;
  bool is_credible = place.unreadable.empty() && (launcher.rank != "RANK" || place.rank < place.rank_count);
  for_each_name(launcher.witnesses,
                [&](std::string_view name) { is_credible &= !environment(name).empty(); });
  return is_credible ? std::optional(place) : std::nullopt;
}

// The place that the innermost launcher has given, of those that `counts`. None for a serial program.
template <class Predicate>
constexpr std::optional<JobPlace> find_job_place(Environment environment, Predicate counts) {
  std::optional<JobPlace> found;
  for (const LauncherVariables& launcher : launchers) {
    if (found && !launcher.yields_to_as_many) continue;
    const std::optional<JobPlace> place = place_given_by(launcher, environment);
    if (!place || !counts(*place)) continue;
    // With no count of its own, an MPI's row is believed; a batch script's is not.
    const bool is_batch_script = found && found->launcher->rank == "SLURM_PROCID";
    if (!found || ((found->rank_count > 0 || is_batch_script) && place->rank_count > found->rank_count))
      found = place;
  }
  return found;
}

// Whether `--process-fraction` measures a rank, in billionths. Rank 0 always is, and the others follow at
// even distances.
inline constexpr std::uint64_t whole_fraction = 1'000'000'000;
constexpr bool is_in_fraction(std::uint32_t rank, std::uint64_t fraction) {
  const auto measured_below = [fraction](std::uint64_t end) {
    return (end * fraction + whole_fraction - 1) / whole_fraction;
  };
  return rank == 0 || measured_below(rank + std::uint64_t{1}) > measured_below(rank);
}

}  // namespace sonde
