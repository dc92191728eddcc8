// Binaries that are kept in the measurement directory, where all of a job's processes share them. Only on the
// helper thread.
#pragma once

#include <sys/types.h>

#include <string_view>

namespace sonde::runtime {

// Copies those of the modules that call paths have met since the last call, unless another process has.
void keep_new_binaries(bool is_last_chance);

// Writes a file that other processes may be writing too, unless it exists. The path is within the directory.
bool save_once(std::string_view relative, std::string_view bytes, mode_t mode);

}  // namespace sonde::runtime
