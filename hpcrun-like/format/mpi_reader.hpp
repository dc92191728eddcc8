#pragma once

#include "hpcrun-like/format/stored.hpp"

namespace sonde::measurement {

// Where the items of one of the file's profiles have gone.
struct PlacedProfile {
  std::uint32_t index = 0;             // into Process::profiles
  std::vector<std::uint32_t> node_of;  // each item's; 0 for one that is lost
};

// Nothing if the process has no record of MPI calls. `profiles` are by the file's ids.
std::optional<MpiRecord> read_mpi_record(StoredProcess& file,
                                         const std::map<std::uint32_t, PlacedProfile>& profiles);

}  // namespace sonde::measurement
