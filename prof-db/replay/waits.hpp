// For whom each call waited, and until when.
//
// A call waits until the last of the ranks that it needs has posted its part. The rest of it is transfer. A
// partner that the window lacks came before it, unless the call outlasts the window, in which case it is
// still to come.
#pragma once

#include <cstdint>
#include <vector>

#include "common/schema/mpi_waits.hpp"
#include "prof-db/replay/matching.hpp"

namespace sonde::prof::replay {

using schema::mpi::Part;

struct Wait {
  std::uint64_t until_ns = 0;    // within the call
  std::uint32_t slice = nobody;  // that it waited for, if that is known
  std::uint16_t lane = 0;
  Part part = Part::transfer;  // which is no wait; an unmatched call counts as one throughout
};

struct Waits {
  std::vector<std::vector<Wait>> by_slice;  // and by call
  std::size_t matched = 0, lonely = 0;      // operations that found their partners, and those that did not
};

// `end_ns` is the window's, and the clocks are corrected. `is_whole_world` says that no rank is absent.
Waits find_waits(const Matches& matches, std::uint64_t end_ns, bool is_whole_world);

}  // namespace sonde::prof::replay
