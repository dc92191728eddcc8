#pragma once

#include "hpcrun-like/format/measurement.hpp"

namespace sonde::prof {

// An MPI call is counted when it begins, and timed when it returns. This gives one that has not returned its
// time up to the process's last update, and removes the rows of `mpi_open_calls`, which tell of it. Void rows
// of common/schema/hangs.hpp go too.
void close_open_calls(measurement::Process& process);

}  // namespace sonde::prof
