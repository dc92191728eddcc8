#pragma once

#include <cstddef>

#include "prof-db/input/input.hpp"
#include "prof-db/settings.hpp"
#include "prof-db/support/team.hpp"

namespace sonde::prof {

struct Outcome {
  std::size_t profiles = 0;
  std::size_t contexts = 0;
};

// Builds `settings.output`, which appears whole or not at all. Every member of the team calls this.
Outcome build_database(const Inputs& inputs, const Settings& settings, Team& team);

// Saves the structure of the sampled functions in the input's `structs/`, so that the database can be built
// where the binaries are not.
void save_structures(const Inputs& inputs, const Settings& settings);

}  // namespace sonde::prof
