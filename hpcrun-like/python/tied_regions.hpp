// Regions that belong to one run of a generator or a coroutine, and not to the thread.
//
// `with region("fetch"): await reply` must not take in the tasks that run meanwhile. So such a region is tied
// to the frame that opened it, and a call path has it just when it has that frame.
#pragma once

#include <cstdint>
#include <span>

#include "hpcrun-like/unwind/path.hpp"

namespace sonde::python {

struct TiedRegion {
  std::uint32_t name;
  std::uint32_t depth;  // among those of its frame
  std::uint32_t line;   // that opened it
};

inline constexpr std::size_t most_regions_per_frame = 8;

// False if there is no room.
bool tie_region(unwind::Address frame, std::uint32_t name, std::uint32_t line);
void untie_region(unwind::Address frame);

// Whether any ever was.
bool has_tied_regions();

// Innermost first. Only the thread that runs a frame changes its regions, so no lock is needed.
std::span<const TiedRegion> regions_tied_to(unwind::Address frame,
                                            TiedRegion (&room)[most_regions_per_frame]);

}  // namespace sonde::python
