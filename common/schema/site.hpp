// What `sonde auto` leaves in a site's directory: DIRECTORY/UID/JOB, each a directory of measurements.
#pragma once

#include <string_view>

namespace sonde::schema {

// In the name of each such run. A job has many, and the newest may be no more than its last plot.
inline constexpr std::string_view automatic_run_mark = "+auto";

}  // namespace sonde::schema
