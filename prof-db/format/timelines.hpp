// timeline.db: profiles' timelines and processes' readings. docs/database-format.md describes the file.
#pragma once

#include <filesystem>
#include <optional>

#include "common/schema/timeline.hpp"
#include "prof-db/format/checked_file.hpp"
#include "prof-db/format/model.hpp"

namespace sonde::database {

class Database;

inline constexpr std::string_view timelines_file_name = "timeline.db";
inline constexpr std::string_view timelines_magic = "SONDE.TL";

// After the magic. The offset of each thread's or stream's lane follows it, in the order of their profiles.
struct TimelinesHeader {
  std::uint32_t version = 1;
  std::uint32_t lane_count = 0;
};

// Its readings follow it, and then its points, whose paths are contexts. The readings of a process and its
// limit are in the lane of its first profile.
struct LaneHeader {
  std::uint64_t cell_ns = 0;  // the time that each point stands for, from the process's start on
  std::uint32_t point_count = 0;
  std::uint32_t reading_count = 0;
  schema::timeline::MemoryLimit memory_limit;
};

struct Lane : LaneHeader {
  Records<schema::timeline::Reading> readings;
  Records<schema::timeline::Point> points;
};

class Timelines {
 public:
  // Nothing for a database that has none. Throws Error, as does `lane`, if the file is damaged.
  static std::optional<Timelines> open(const Database& database);
  // From memory, which must outlive it.
  explicit Timelines(CheckedFile file);

  // Empty for a profile that has none.
  Lane lane(ProfileId profile) const;

 private:
  std::optional<MappedFile> mapping_;
  CheckedFile file_;
  Records<std::uint64_t> offsets_;
};

}  // namespace sonde::database
