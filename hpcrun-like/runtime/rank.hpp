// Ranks whose launcher runs inside `sonde run`, as in `sonde run sh job.sh`.
//
// Such a rank inherits the settings of the script. It is known by a launcher's variables that `sonde run` did
// not see. It then puts settings of its own before the inherited ones, in its environment too, and from there
// on it and its children are measured as if `sonde run` had stood between the launcher and the program.
#pragma once

namespace sonde::runtime {

// Follows read_settings. False if this process belongs to a rank that is left out.
bool find_own_rank();

}  // namespace sonde::runtime
