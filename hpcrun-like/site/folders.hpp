// Writing into a directory that all users share.
//
// The runtime writes by path for as long as the job runs. That is safe if no other user can change where the
// path leads. So every folder and link on the way must be root's or this user's, and a folder that others can
// write to must be sticky. Below it, each user has a folder that nobody else can enter.
//
// The gate uses this, so nothing here calls the C library.
#pragma once

#include <cstdint>
#include <string_view>

#include "hpcrun-like/base/text.hpp"

namespace sonde::site {

using runtime::PathText;

// With less than this free, the disk's last bytes are better left to the job.
inline constexpr std::uint64_t least_free_bytes = 8 << 20;

enum class Fault : std::uint8_t { none, missing, no_folder, foreign, open_to_others, unwritable, full };

// Leaves the directory in `path`, without links, or else the part of it that has the fault.
Fault find_directory(std::string_view absolute, PathText& path);

enum class IfMissing : bool { leave, create };

// For a folder in such a directory: it is this user's and no link, and is closed to others from now on.
Fault claim_folder(const char* path, IfMissing if_missing);

// Both steps, for the folder that is named after this user's id.
Fault claim_users_folder(std::string_view directory, PathText& path, IfMissing if_missing);

}  // namespace sonde::site
