// A forked child starts with its parent's stack, and never returns to most of it. The runtime puts a frame of
// this name where the child's paths part from that of the fork, and the builder makes the frame a root.
#pragma once

#include <string_view>

namespace sonde::schema {

inline constexpr std::string_view fork_frame = "<forked process>";

}  // namespace sonde::schema
