#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

namespace sonde {

using Bytes = std::span<const std::byte>;

// A regular file, mapped read-only. Throws Error if it cannot be.
class MappedFile {
 public:
  MappedFile() = default;
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(MappedFile&& other) noexcept;
  MappedFile& operator=(MappedFile&& other) noexcept;
  ~MappedFile();

  Bytes bytes() const { return bytes_; }

 private:
  Bytes bytes_;
};

}  // namespace sonde
