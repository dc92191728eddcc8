// What the builder learns by replaying the windows of MPI calls (mpi_windows.hpp). Durations are scaled up to
// the whole run.
#pragma once

#include <array>
#include <cstdint>

#include "common/schema/metrics.hpp"
#include "common/schema/rows.hpp"

namespace sonde::schema::mpi {

// The parts of the time in MPI. The first three are waits.
SONDE_NAMED_ENUM(Part, part_names, late_sender, late_receiver, collective, transfer, unmatched)

constexpr bool is_wait(Part part) { return part < Part::transfer; }

inline constexpr std::array part_metrics{
    Metric{"MPI Late Sender (sec)", Unit::seconds}, Metric{"MPI Late Receiver (sec)", Unit::seconds},
    Metric{"MPI Wait at Collective (sec)", Unit::seconds}, Metric{"MPI Transfer (sec)", Unit::seconds},
    Metric{"MPI Unmatched (sec)", Unit::seconds}};

// Time on the chain of work that sets the run's length.
inline constexpr Metric critical_path{"Critical Path (sec)", Unit::seconds};
// Outside MPI, that less the mean time over the ranks, both without the time for which ranks had no core. It
// is never negative, so a function has no more of it than its caller.
inline constexpr Metric delay{"Delay (sec)", Unit::seconds};
// The critical path with all work evened out. The difference between the two is the delay with its sign.
inline constexpr Metric balanced_path{"Balanced Path (sec)", Unit::seconds};

// One for each rank that took part. Useful time is that outside MPI.
struct ReplayRow {
  static constexpr std::string_view table = "mpi_replay";
  SONDE_NUMBERS(world, absent_ranks, elapsed_ns, replayed_ns, has_path,  // the same for a whole world
                useful_ns, useful_on_path_ns, one_sided_calls, file_calls, other_calls, unnumbered_messages,
                unrecorded_calls);
};

// How long a call path waited for one rank, or for all those that have no row of their own.
struct WaitRow {
  static constexpr std::string_view table = "mpi_waits";
  SONDE_NUMBERS(context, part, is_one_rank, awaited_rank, ns);
};

// Only a database with a trace has the last two. Their times are the trace's.
struct PathRow {
  static constexpr std::string_view table = "mpi_path";
  SONDE_NUMBERS(from_ns, to_ns);
};

// It belongs to the thread that received it.
struct MessageRow {
  static constexpr std::string_view table = "mpi_messages";
  SONDE_NUMBERS(sender_profile, sent_ns, received_ns);
};

}  // namespace sonde::schema::mpi
