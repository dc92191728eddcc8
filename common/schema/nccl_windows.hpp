// What a device records so that NCCL's kernels can be replayed as MPI calls are (mpi_windows.hpp).
//
// The device stands for the rank. Its "call" is the end of a kernel of NCCL's, from when no other kernel runs
// any more, and its "samples" are instants between calls. All rows are in the profile of its first stream.
// They are used again when the windows shrink, so one whose time is 0 is void. Times are in ns since 1970.
#pragma once

#include "common/schema/mpi_windows.hpp"
#include "common/schema/rows.hpp"

namespace sonde::schema::nccl {

// The record reaches from the first communicator to the end of the last call. While `window_bits` is 0, all
// of that is kept.
struct WindowsRow {
  static constexpr std::string_view table = "nccl_windows";
  SONDE_NUMBERS(since_ns, until_ns, stratum_bits, window_bits, instant_bits);
};

// The part of length 2^bits that survives of a span. It lies in those of all greater lengths.
constexpr mpi::Span surviving_part(mpi::Span span, unsigned bits) {
  while (span.length_ns() > std::uint64_t{1} << bits) span = mpi::surviving_half(span);
  return span;
}

// Whom a part needs. The last two are no parts, but calls that have none.
enum class Need : std::uint8_t { receiver, sender, all, root, all_at_root, unknown, paused };

// A device's part in a collective or a message. The parts of one kernel have the same times. `seat` is its
// own rank in the communicator, and `peer` is another such. `ranks` is 0 if it is not known.
struct PartRow {
  static constexpr std::string_view table = "nccl_parts";
  SONDE_NUMBERS(context, start_ns, entry_ns, exit_ns, need, communicator, number, seat, peer, ranks);
};

// What the device ran, or else the host. It stands for 2^instant_bits ns.
struct InstantRow {
  static constexpr std::string_view table = "nccl_instants";
  SONDE_NUMBERS(context, time_ns);
};

// The time in all calls, in windows or not.
struct BlockedRow {
  static constexpr std::string_view table = "nccl_blocked";
  SONDE_NUMBERS(context, ns);
};

}  // namespace sonde::schema::nccl
