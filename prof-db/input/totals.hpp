// What is read of every process of a job that is too large to read whole: enough for the job's totals, and
// to tell which ranks stand out.
#pragma once

#include <cstdint>
#include <vector>

#include "hpcrun-like/format/reader.hpp"

namespace sonde::prof {

struct MetricTotal {
  std::uint64_t name = 0;  // a hash
  double amount = 0;
  std::uint64_t samples = 0;
};

// A place in a communicator.
struct Peer {
  std::uint64_t communicator = 0, rank = 0;

  auto operator<=>(const Peer&) const = default;
};

struct ProcessTotals {
  measurement::ProcessStatus status;
  bool skipped = false, exits_unseen = false, has_profiles = false, is_damaged = false;
  std::uint64_t host = 0, binding = 0;  // hashes
  std::uint64_t streams = 0, notes = 0;
  measurement::ProfileCounters counters;  // only those of threads count `threads`
  std::vector<MetricTotal> metrics;

  bool has_mpi = false;
  double application_seconds = 0;  // from MPI_Init on
  double mpi_seconds = 0;          // of the thread that has most
  double probe_ns = 0;             // see mpi_speed.hpp

  std::uint64_t ended_ns = 0;   // when it died, or else its last update
  std::uint64_t waited_ns = 0;  // in a call that is still open; 0 unless that is long
  // A hash that is the same for processes of one program that have ended alike, or wait in the same way.
  std::uint64_t state = 0;
  std::vector<Peer> seats;    // its own
  std::vector<Peer> awaited;  // by that call
};

// Those that `totals_of` looks at.
measurement::TableNames tables_for_totals();

// Its open calls have been closed.
ProcessTotals totals_of(const measurement::Process& process);

}  // namespace sonde::prof
