#pragma once

// The ranks of one role, which alone may be compared with each other, and the finders that find_imbalance
// runs beside its own.

#include "viewer-cli/findings/evidence.hpp"
#include "viewer-cli/model/roles.hpp"

namespace sonde::viewer {

struct RanksAlike {
  Role role;
  Evidence evidence;         // with only its ranks
  double busiest_other = 0;  // the most that a rank of another role computes, which no saving here goes below
};

void find_uneven_roles(const Evidence& evidence, std::span<const RanksAlike> groups,
                       std::vector<Finding>& findings);
void find_slow_hosts(const RanksAlike& group, std::vector<Finding>& findings);

}  // namespace sonde::viewer
