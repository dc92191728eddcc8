// Binaries that are kept in the measurement directory, where all of a job's processes share them.
#pragma once

#include "hpcrun-like/handler/text.hpp"

namespace sonde::runtime {

// Makes the directories of a path in the measurement directory, and leaves the whole path in `absolute`.
void make_directories(std::string_view relative, PathText& absolute);

// Writes a file that other processes may be writing too, unless it exists. `temporary` is scratch space.
bool save_once(const PathText& path, std::string_view bytes, PathText& temporary);

}  // namespace sonde::runtime
