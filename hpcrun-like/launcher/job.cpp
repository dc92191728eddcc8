#include "hpcrun-like/launcher/job.hpp"

#include <unistd.h>

#include <algorithm>

#include "common/environment.hpp"
#include "common/error.hpp"
#include "common/launchers.hpp"

namespace sonde::launcher {
namespace {

std::string name_of(const JobPlace& place) {
  // Hydra gives a spawned world the name of its parent, or none.
  std::string name = place.is_spawned ? "spawned" : "";
  for_each_name(place.launcher->job, [&](std::string_view variable) {
    const std::string_view part = variable_in_place(variable);
    if (!part.empty()) name.append(name.empty() ? "" : ".").append(part);
  });
  return name;
}

}  // namespace

Job find_job() {
  Job job{.batch_id = variable(first_set(batch_variables))};
  std::ranges::replace(job.batch_id, '/', '_');
  const auto place = find_job_place(&variable_in_place, [](const JobPlace& /*any*/) { return true; });
  if (!place) return job;
  if (!place->unreadable.empty()) {
    const std::string name(place->unreadable);
    throw Error(name + " is '" + variable(name) +
                "', which is no rank or count of ranks; unset or correct it");
  }
  job.rank = place->rank;
  job.local_rank = place->local_rank;
  job.rank_count = place->rank_count;
  job.name = name_of(*place);
  job.name_hash = place->job;
  job.may_spawn = !place->launcher->spawned.empty();
  if (place->is_spawned)
    job.launches = "spawned,0," + std::to_string(place->launch()) + "," + std::to_string(getpid());
  return job;
}

void plan_job(const Job& job, Plan& plan) {
  for (const LauncherVariables& launcher : launchers) {
    if (const auto place = place_given_by(launcher, &variable_in_place))
      plan.set(Setting::seen, std::to_string(place->fingerprint()));
  }
  if (!job.rank) return;
  plan.set(Setting::rank, std::to_string(*job.rank));
  plan.set(Setting::rank_count, std::to_string(job.rank_count));
  plan.set(Setting::local_rank, std::to_string(job.local_rank.value_or(*job.rank)));
  plan.set(Setting::job, std::to_string(job.name_hash));
  if (job.may_spawn) {
    plan.preload("mpi-spawn");
    plan.set(Setting::launcher_outside, "1");
  }
  if (!job.launches.empty()) plan.set(Setting::launches, job.launches);
}

}  // namespace sonde::launcher
