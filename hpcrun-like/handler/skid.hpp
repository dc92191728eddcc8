#pragma once

#include <algorithm>

#include "hpcrun-like/unwind/path.hpp"

namespace sonde::runtime {

// A counter's signal comes some instructions after its event. This ends the signal's path at `exact`, the
// frame of the event. The thread may since have made a few calls, or have returned from that function.
inline void correct_skid(unwind::Path& path, unwind::Frame exact) {
  constexpr std::uint32_t most_calls_since = 3;
  if (path.size == 0 || exact.function == 0) return;
  unwind::Frame* const frames = path.frames;
  for (std::uint32_t depth = 0; depth < std::min(path.size, most_calls_since + 1); ++depth) {
    if (frames[depth].module != exact.module || frames[depth].function != exact.function) continue;
    frames[depth].address = exact.address;
    path.size = std::copy(frames + depth, frames + path.size, frames) - frames;
    return;
  }
  if (path.size == unwind::Path::max_frames) return;
  std::copy_backward(frames, frames + path.size, frames + path.size + 1);
  ++path.size;
  exact.stack = frames[1].stack;
  frames[0] = exact;
}

}  // namespace sonde::runtime
