#pragma once

#include "driver/commands.hpp"

namespace sonde::driver {

// `sonde profile`: measure, build, report.
int run_profile(std::string_view name, const Arguments& arguments);

}  // namespace sonde::driver
