// The file that a module was loaded from, which may have been deleted or replaced since.
#pragma once

#include <sys/stat.h>

#include <optional>

#include "hpcrun-like/helper/excerpt.hpp"
#include "hpcrun-like/store/definitions.hpp"

namespace sonde::runtime {

class Original {
 public:
  Original(const char* path, const measurement::ModuleRecord& record, const LoadedImage& image);
  Original(const Original&) = delete;
  ~Original();

  bool is_found() const { return source_.size != 0; }
  const BinarySource& source() const { return source_; }

 private:
  bool open(const char* path);
  bool map(const LoadedImage& image);

  std::optional<PrivateFile> file_;
  BinarySource source_;
};

// Whether the modes of an open file, and of every directory above it, let anyone read it. An access control
// list may shut anyone out.
bool is_public(int descriptor);

}  // namespace sonde::runtime
