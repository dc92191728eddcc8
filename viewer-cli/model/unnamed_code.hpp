#pragma once

// A stripped function and a loop with no line are known by their offset alone, which means nothing in another
// build. Between builds such code is vague: it counts for its caller, so that the callees still meet. So does
// what the other run has in its place. If `main` is stripped in one build,
//
//     before:  __libc_start_main → main       → run
//     after:   __libc_start_main → app+0x1140 → app+0x1300 → run
//     merged:  __libc_start_main → <unnamed code> → run

#include "viewer-cli/model/matching.hpp"

namespace sonde::viewer {

bool is_known_by_offset(const Site& site);

// Matches such sites of one kind, where both runs have the same build of their binary.
void match_by_offset(const RunPair& runs, Kind kind, Matching& matching);

// Finds the vague sites. The frames among them get one merged site for each binary.
void pool_vague_code(const RunPair& runs, Matching& matching);

}  // namespace sonde::viewer
