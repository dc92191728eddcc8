#pragma once

#include "prof-db/input/input.hpp"
#include "prof-db/settings.hpp"
#include "prof-db/support/log.hpp"
#include "prof-db/support/team.hpp"

namespace sonde::prof {

// What every step of a build works with. A step that takes a Job is called by all members of the team, unless
// it says that it is the leader's.
struct Job {
  const Inputs& inputs;
  const Settings& settings;
  Team& team;
  Log& log;
  std::filesystem::path scratch;   // shared by the team, as is the next
  std::filesystem::path database;  // being written
};

}  // namespace sonde::prof
