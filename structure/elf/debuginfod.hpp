// Debug files from the servers in DEBUGINFOD_URLS.
#pragma once

#include <filesystem>
#include <string>

namespace sonde::structure {

// The client's own default is three tries of 90 seconds. It takes its limits only from the environment, so
// call this before other threads read that. What the user has set stays.
void shorten_debuginfod_waits();

// Empty if there is none. After one request that got no answer, only earlier downloads are used.
std::filesystem::path download_debug_file(const std::string& build_id);

}  // namespace sonde::structure
