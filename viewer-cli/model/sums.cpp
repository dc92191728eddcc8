#include "viewer-cli/model/sums.hpp"

#include "prof-db/format/database.hpp"

namespace sonde::viewer {

bool has_only_sums(const Experiment& experiment) {
  if (experiment.database == nullptr || experiment.run.threads.size() != 1) return false;
  const Thread& only = experiment.run.threads.front();
  const database::Profile profile = experiment.database->profile(only.profile);
  return !only.is_stream && !profile.find(database::IdKind::rank) && !profile.find(database::IdKind::thread);
}

}  // namespace sonde::viewer
