#pragma once

// What each process used as the run went on, and the memory that it was allowed.

#include <cstdint>
#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

// The amounts but those of memory count from the process's start.
struct UsageReading {
  double time = 0;  // since the run began
  double cpu_seconds = 0;
  double read_bytes = 0;
  double written_bytes = 0;
  double resident_bytes = 0;
  double anonymous_bytes = 0;  // the part of that which is the process's alone, such as its heap
  double mapped_bytes = 0;     // of its own and writable, touched or not
};

struct ProcessUsage {
  std::vector<UsageReading> readings;  // in order of time
  double memory_limit = 0;             // 0 if unknown
  // The processes of a host that have the same number share the limit. With 0, it is all of the host's
  // memory.
  std::uint64_t memory_group = 0;

  // Between two readings, it lies on the line that joins them. There must be one.
  UsageReading at(double time) const;
};

class Usages {
 public:
  explicit Usages(const Experiment& experiment);

  // By its position in RunFacts::processes. One that was killed at once, or that another tool measured, has
  // no readings.
  bool has(std::uint32_t process) const;
  ProcessUsage of(std::uint32_t process) const;
  // Those that have readings, among the processes of the chosen threads.
  std::vector<std::uint32_t> chosen(const Analysis& analysis) const;

 private:
  const Experiment& experiment_;
  std::uint64_t origin_ns_;
  std::vector<database::ProfileId> lanes_;  // by process
};

}  // namespace sonde::viewer
