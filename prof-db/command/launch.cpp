#include "prof-db/command/launch.hpp"

#include <cstdlib>
#include <optional>

#include "common/text.hpp"

namespace sonde::prof {
namespace {

struct Launcher {
  const char* rank;
  const char* size;
  const char* local_size;
};

// The innermost launcher comes first. A batch script has SLURM_PROCID and SLURM_NTASKS too, but no step.
constexpr Launcher launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_LOCAL_SIZE"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", ""},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", ""},
};

bool is_set(const char* name) { return std::getenv(name) != nullptr; }

std::optional<std::uint64_t> number_in(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? parse_unsigned(text) : std::nullopt;
}

std::string library_for_launcher() {
  if (const char* chosen = std::getenv("SONDE_MPI")) return chosen;
  if (is_set("OMPI_COMM_WORLD_RANK")) return "openmpi";
  if (is_set("PMI_FD") || is_set("PMI_PORT") || is_set("PMI_CONTROL_PORT")) return "mpich";
  return is_set("PMIX_RANK") ? "openmpi" : "";
}

}  // namespace

Launch detect_launch() {
  if (library_for_launcher() == "none") return {};
  for (const Launcher& launcher : launchers) {
    const auto rank = number_in(launcher.rank), size = number_in(launcher.size);
    if (!rank || !size) continue;
    return {static_cast<unsigned>(*rank), static_cast<unsigned>(*size),
            static_cast<unsigned>(number_in(launcher.local_size).value_or(1)), library_for_launcher()};
  }
  return {};
}

}  // namespace sonde::prof
