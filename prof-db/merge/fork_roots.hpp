#pragma once

#include <span>

#include "common/schema/forks.hpp"
#include "prof-db/merge/frame_tree.hpp"

namespace sonde::prof {

// The frames above it only say where the process was forked, and bear none of its costs.
inline bool is_fork(const Frames& frames, const Frame& frame) {
  return frame.kind == FrameKind::labelled && frames.labels[frame.reference].name == schema::fork_frame;
}

// The root of a forked process, as in "process forked at train.py:20". `path` leads to the fork, and has the
// innermost context first.
Label root_for_fork(std::span<const Label> path);

}  // namespace sonde::prof
