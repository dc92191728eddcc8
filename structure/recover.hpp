#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "structure/replacement.hpp"
#include "structure/structure.hpp"

namespace sonde::structure {

// A binary as it was when it was measured.
struct Binary {
  std::string path;                               // names the module
  std::vector<std::filesystem::path> candidates;  // where it may be now; the first that matches is read
  std::string build_id;                           // hexadecimal; empty if it had none or is not known
  std::uint64_t file_size = 0;                    // with `modified_ns`, checked if there is no build id
  std::uint64_t modified_ns = 0;                  // since 1970; both are 0 if unknown
  std::vector<std::filesystem::path> copies;      // the candidates that were taken from it during the run
};

struct RecoveryOptions {
  unsigned threads = 1;
  std::filesystem::path cache;  // a directory; empty for no cache
  bool show_progress = false;
  // Where a source file is now, if it may have moved. Sources tell the lines of loops that the compiler gave
  // none.
  std::function<std::string(const std::string&)> locate_source;
  std::vector<Replacement> replacements;   // for debug files
  std::span<const SampledAddress> shares;  // with these, the hot functions' instructions are read too
};

struct Recovery {
  ModuleStructure structure;
  std::string warning;  // one line, if the binary is missing, changed or damaged; the caller shows it
  std::vector<std::filesystem::path> sought;  // a file that is put at one of these may tell more
};

// Recovers the functions that hold `addresses`, which are sorted. What an address resolves to does not depend
// on the other addresses, the number of threads or the cache. A bad binary gives a warning, not an exception.
// Several threads may call this at once.
Recovery recover(const Binary& binary, std::span<const std::uint64_t> addresses,
                 const RecoveryOptions& options);

Recovery recover_all(const Binary& binary, const RecoveryOptions& options);

}  // namespace sonde::structure
