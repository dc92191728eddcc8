// A process's rows of common/schema/nccl_windows.hpp, as the record of a rank whose threads are its devices.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "prof-db/replay/recording.hpp"

namespace sonde::prof::replay {

// Its peers are seats, until `name_peers` has seen those of all ranks.
struct NcclRecord {
  MpiRecord record;
  std::vector<Seat> seats;
  std::vector<Nodes::TimeInCalls> times;  // with frames for nodes
};

// Removes those rows. Nothing if they hold no call. The caller fills in the rank and the size.
std::optional<NcclRecord> take_nccl_record(Measurement& measurement);

// Turns seats into ranks. False if a communicator has a member that is not among the slices.
bool name_peers(std::span<Slice> slices);

}  // namespace sonde::prof::replay
