// Finds a binary's debug information, wherever it has been put.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "structure/elf_file.hpp"

namespace sonde::structure {

struct DebugFiles {
  std::unique_ptr<ElfFile> separate;  // null if the binary holds its own, or there is none
  std::unique_ptr<ElfFile> shared;    // what dwz moved out, for several binaries to share
  bool lacks_shared = false;
  std::string problem;
};

// `homes` are the paths by which the binary is or was known.
DebugFiles find_debug_files(const ElfFile& binary, std::span<const std::filesystem::path> homes);

}  // namespace sonde::structure
