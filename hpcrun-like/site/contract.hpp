// What the gate and `sonde-auto` agree on.
#pragma once

#include <string_view>

#include "common/launchers.hpp"
#include "hpcrun-like/launcher/job.hpp"

namespace sonde::site {

// Not named like a plug-in, so that it stays preloaded where the runtime joins it.
inline constexpr std::string_view gate_library = "libsonde_auto.so";

// The directory, and then options of `sonde run`, with `+` between them. All else that a shell would want
// quoted is written %XX, so that Slurm, which knows no quotes, can read the same line.
inline constexpr char request_variable[] = "SONDE_AUTO";
// The user's way out.
inline constexpr char off_variable[] = "SONDE_AUTO_OFF";
// Says that a process is measured, or cannot be, and holds the id of the batch job in which that was decided.
inline constexpr char decided_variable[] = "SONDE_AUTO_DECIDED";
// The name of a job that has no batch system. Open MPI passes only such variables to other nodes.
inline constexpr char job_name_variable[] = "OMPI_SONDE_JOB";

// The gate runs `sonde-auto ERRAND FOLDER PROGRAM ARGV...`, which ends by running the program again.
namespace errands {
inline constexpr std::string_view measure = "--measure-process";
inline constexpr std::string_view name_job = "--name-job";
inline constexpr std::string_view forget = "--forget-other-job";
}  // namespace errands

// Empty outside a batch job.
constexpr std::string_view batch_id(Environment environment) {
  std::string_view id;
  for_each_name(launcher::batch_variables, [&](std::string_view name) {
    if (id.empty()) id = environment(name);
  });
  return id;
}

}  // namespace sonde::site
