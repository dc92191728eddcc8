// The ranks of a run that holds launches of its own: `sonde run sh job.sh`, or a program that spawns.
//
// Each launch makes a world, whose ranks count from 0. Worlds that follow each other share the run's numbers,
// as the programs of one wrapper script do. One that is spawned, or runs beside another, takes the numbers
// after it. What only starts ranks is no rank: the launcher and its daemons are left out, and a script
// becomes a child of the first rank that it starts. Notes say all of this.
#pragma once

#include <vector>

#include "prof-db/merge/plan.hpp"

namespace sonde::prof {

// Fills in each file's placement and notes, and brings its survey's rank and order into line.
void place_launches(std::vector<Candidate>& candidates);

void apply_placement(const PlannedFile& file, Measurement& measurement);

}  // namespace sonde::prof
