// Profiling on another machine.
//
// A remote profile takes one connection, since each may ask for a password. The job's output comes first,
// then a line with a random marker and the job's status, and then the database as a tar archive.
#pragma once

#include <filesystem>
#include <optional>

#include "driver/profile_options.hpp"

namespace sonde::driver {

// Returns the job's status, or none if the remote side has said what went wrong.
std::optional<int> profile_remotely(const ProfileOptions& options, const std::filesystem::path& database);

[[noreturn]] void send_database(const std::filesystem::path& database, const std::string& marker,
                                int job_status);

}  // namespace sonde::driver
