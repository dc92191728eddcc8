// What the times of files prove about a source. `cp -p`, `rsync -t` and `tar` give new text an old time of
// modification, but cannot set the time of the last change of status (ctime). That also moves when a whole
// project is copied, so it counts only beside a witness that has stayed as it was written: the binary, or the
// measurements.
#pragma once

#include <cstdint>
#include <filesystem>

#include "prof-db/job.hpp"
#include "prof-db/merge/collect.hpp"

namespace sonde::prof {

// Since 1970, and 0 if unknown.
struct RunTimes {
  std::uint64_t started_ns = 0;  // of its first Python process, if it has one
  std::uint64_t ended_ns = 0;    // or when another tool's profile was written
  bool is_in_place = false;      // the measurements have not been copied or moved since

  RunTimes(const Job& job, const Collection& collection);

  // The time after which nothing should have happened to the sources of a binary, or of a script if `binary`
  // is empty. 0 if there is no witness.
  std::uint64_t settled_ns(const std::filesystem::path& binary) const;
};

bool was_disturbed(const std::filesystem::path& source, std::uint64_t settled_ns);

}  // namespace sonde::prof
