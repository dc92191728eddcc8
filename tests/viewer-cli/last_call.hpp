#pragma once

#include <string>

#include "viewer-cli/model/frames.hpp"

namespace sonde::viewer {

// "solve > malloc": the user's function at the end of a tree's last path, and what it called.
inline std::string last_call(const CallTree& tree) {
  const Frames frames(tree);
  const Node last = tree.size() - 1;
  return frames.call_site(last).function_name(tree) + " > " + tree.site(frames.callee(last)).short_name();
}

}  // namespace sonde::viewer
