#pragma once

#include "prof-db/command/options.hpp"
#include "prof-db/support/team.hpp"

namespace sonde::prof {

// Does what the options ask, and returns the exit status. Every member of the team calls this.
int run(Options options, Team& team);

}  // namespace sonde::prof
