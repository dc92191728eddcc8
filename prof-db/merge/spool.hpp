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
  std::uint64_t lane_size = 0;
  std::uint64_t derived_offset = 0;
  std::uint64_t derived_count = 0;
};

// A nameless file in which the profiles' values, traces and lanes wait until the tree is known. So they take
// no memory, and every input is read only once, which matters if its job is still running. Thread-safe.
class Spool {
 public:
  explicit Spool(const std::filesystem::path& path);

  SpooledProfile add(const Profile& profile);
  // Values that were worked out after the profile was read. A profile gets them once.
  void add_derived(SpooledProfile& profile, std::span<const Value> values);
  void read_values(const SpooledProfile& profile, std::vector<Value>& values) const;
  void read_trace(const SpooledProfile& profile, std::uint64_t first, std::span<TracePoint> points) const;
  // As timeline.db has it, but with frames for paths.
  void read_lane(const SpooledProfile& profile, std::span<char> bytes) const;

 private:
  SharedFile file_;
  std::atomic<std::uint64_t> size_ = 0;
};

}  // namespace sonde::prof
