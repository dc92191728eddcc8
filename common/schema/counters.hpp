#pragma once

#include <string_view>

namespace sonde::schema {

// Ends the event of a metric that counts for the whole node, and so must come from only one process at a
// time.
inline constexpr std::string_view whole_node_suffix = " (whole node)";

}  // namespace sonde::schema
