#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "prof-db/input/input.hpp"
#include "prof-db/support/shared_file.hpp"

namespace sonde::prof {

struct SpooledProfile {
  std::uint64_t offset = 0;
  std::uint64_t value_count = 0;
  std::uint64_t trace_length = 0;
  ChainEnd trace_end = ChainEnd::last;
};

// A nameless file in which the profiles' values and traces wait until the tree is known. So they take no
// memory, and every input is read only once, which matters if its job is still running. Thread-safe.
class Spool {
 public:
  explicit Spool(const std::filesystem::path& path);

  SpooledProfile add(const Profile& profile);
  void read_values(const SpooledProfile& profile, std::vector<Value>& values) const;
  void read_trace(const SpooledProfile& profile, std::uint64_t first, std::span<TracePoint> points) const;

 private:
  SharedFile file_;
  std::atomic<std::uint64_t> size_ = 0;
};

}  // namespace sonde::prof
