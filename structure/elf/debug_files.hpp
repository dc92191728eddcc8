// Finds a binary's debug information, wherever it has been put.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "structure/elf/elf_file.hpp"
#include "structure/replacement.hpp"

namespace sonde::structure {

struct DebugFiles {
  std::unique_ptr<ElfFile> separate;  // null if the binary holds its own, or there is none
  std::unique_ptr<ElfFile> shared;    // what dwz moved out, for several binaries to share
  bool lacks_shared = false;
  std::string problem;
  std::vector<std::filesystem::path> sought;  // where a file that is lacking may yet be put
  std::vector<std::filesystem::path> homes;   // the paths by which the binary is or was known
  std::vector<Replacement> replacements;

  // Where the split unit may be that the compiler wrote to `name`, in `directory`.
  std::vector<std::filesystem::path> places_of_split(const std::filesystem::path& directory,
                                                     const std::filesystem::path& name) const;
};

DebugFiles find_debug_files(const ElfFile& binary, std::vector<std::filesystem::path> homes,
                            std::vector<Replacement> replacements);

}  // namespace sonde::structure
