#include "prof-db/command/launch.hpp"

#include "common/environment.hpp"
#include "common/launchers.hpp"

namespace sonde::prof {
namespace {

bool is_set(const char* names) { return !first_set(names).empty(); }

std::string library_for(const JobPlace& place) {
  if (is_set("SONDE_MPI")) return variable("SONDE_MPI");
  if (!place.launcher->witnesses.empty() && place.launcher->rank == "RANK") return "";  // it speaks no PMI
  if (is_set("OMPI_COMM_WORLD_RANK")) return "openmpi";
  if (is_set("PMI_FD PMI_PORT PMI_CONTROL_PORT PALS_RANKID")) return "mpich";
  // Either may speak PMIx. With no count of ranks there would be no telling whether the guess has worked.
  return is_set("PMIX_RANK") && place.rank_count != 0 ? "any" : "";
}

}  // namespace

Launch detect_launch() {
  const auto place =
      find_job_place(&variable_in_place, [](const JobPlace& given) { return given.unreadable.empty(); });
  if (!place || variable("SONDE_MPI") == "none") return {};
  const bool is_batch_script = place->launcher->rank == "SLURM_PROCID" && place->rank_count == 0;
  if (is_batch_script || place->rank_count == 1) return {};
  return {true, place->rank, place->rank_count, std::max(place->local_rank_count, 1U), library_for(*place)};
}

}  // namespace sonde::prof
