#include "prof-db/command/launch.hpp"

#include <optional>

#include "common/environment.hpp"
#include "common/launchers.hpp"
#include "common/text.hpp"

namespace sonde::prof {
namespace {

bool is_set(const char* names) { return !first_set(names).empty(); }

std::optional<std::uint64_t> number_in(const char* names) {
  return parse_unsigned(variable(first_set(names)));
}

std::string library_for_launcher() {
  if (is_set("SONDE_MPI")) return variable("SONDE_MPI");
  if (is_set("OMPI_COMM_WORLD_RANK")) return "openmpi";
  if (is_set("PMI_FD PMI_PORT PMI_CONTROL_PORT")) return "mpich";
  return is_set("PMIX_RANK") ? "openmpi" : "";
}

}  // namespace

Launch detect_launch() {
  if (library_for_launcher() == "none") return {};
  for (const LauncherVariables& launcher : launchers) {
    const auto rank = number_in(launcher.rank), size = number_in(launcher.rank_count);
    if (!rank || !size) continue;
    return {static_cast<unsigned>(*rank), static_cast<unsigned>(*size),
            static_cast<unsigned>(number_in(launcher.local_rank_count).value_or(1)), library_for_launcher()};
  }
  return {};
}

}  // namespace sonde::prof
