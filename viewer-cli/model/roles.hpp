#pragma once

// Ranks that are there to do different things must not be compared as if they were alike: the programs of a
// coupled job, a manager and its workers, GROMACS's ranks for PME. Two ranks have different roles if they run
// different programs, or if each does nearly all of its work under functions that the other never enters. A
// rank that only has a phase to itself shares its role with the others.

#include <span>
#include <string>
#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

struct Role {
  std::vector<std::uint32_t> ranks;  // in order
  std::string program;               // empty if all ranks run the same
  SiteId function = SiteId::root;    // that only this role runs, and that holds its work; if there is one
  bool is_idle = false;              // it only waits for the others, as a manager does

  bool has(std::uint32_t rank) const { return std::ranges::binary_search(ranks, rank); }
  // "ocean", "gmx_pmeonly", or "ranks 0-2".
  std::string name(const CallTree& tree) const;
};

// In the order of their first ranks. Most jobs have one. The analysis's metric is a clock.
std::vector<Role> roles_of(const Analysis& analysis);

}  // namespace sonde::viewer
