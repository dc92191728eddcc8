// What a rank records so that its MPI calls can be matched with those of other ranks after the run, though no
// rank sends a message for it. hpcrun-like/format/mpi_record.hpp holds it as read from a file.
//
// Every operation is numbered, recorded or not, in a way that its partners repeat on their own:
//
// - Ranks are those of the process's MPI_COMM_WORLD. A spawned job has a world of its own.
// - A communicator's name is a hash that all its members find alike. One that is made by a collective call
//   is named after its parent, that call's number and its own members. Any other is named after its
//   members, and how many with those members came before it.
// - Collectives count up from 0 on their communicator. Those that make communicators are among them.
// - Messages count up from 0 for each communicator, sender, receiver and tag, in the order of posting.
//
// So a send and its receive, or the parts of a collective, agree in all of these.
//
// A short run is recorded whole. A longer one is recorded in windows of real time, which ranks must choose
// alike. Time since 1970 is cut into strata of 2^n ns, some dozens to the run, and each has one window. That
// is at first the whole stratum. When the budget is used up the fullest windows are halved, and as the run
// goes on neighbouring strata are joined. A hash of the time alone says which half survives either step. So
// whatever lengths the ranks have come to, their windows nest, and the shortest is in all of them. It stands
// for its stratum.
//
// Times are in ns since 1970, on the clock of the rank's node.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace sonde::schema::mpi {

struct Span {
  std::uint64_t from_ns = 0;
  std::uint64_t to_ns = 0;  // not included

  constexpr std::uint64_t length_ns() const { return to_ns - from_ns; }
  constexpr bool operator==(const Span&) const = default;
};

// 4 ms. The clocks of a cluster's nodes differ by too much for shorter windows to overlap.
inline constexpr unsigned least_window_bits = 22;

constexpr Span stratum_at(std::uint64_t time_ns, unsigned bits) {
  return {time_ns >> bits << bits, ((time_ns >> bits) + 1) << bits};
}

// Of a stratum, or of a window. A hash does not lock to the program's time step, as a stride would.
constexpr Span surviving_half(Span span) {
  const std::uint64_t middle = span.from_ns + span.length_ns() / 2;
  std::uint64_t hash = (middle ^ middle >> 32) * 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 29) * 0xd6e8feb86659fd93;
  return hash >> 63 != 0 ? Span{middle, span.to_ns} : Span{span.from_ns, middle};
}

// The longest window of `stratum` that lies in one of `kept`, which are in order; empty if none does. For a
// job, take strata of the largest size that any rank has, and in each the shortest of the ranks' windows.
constexpr Span window_in(Span stratum, std::span<const Span> kept) {
  for (Span window = stratum; window.length_ns() >> least_window_bits != 0; window = surviving_half(window)) {
    const auto around = std::ranges::upper_bound(kept, window.from_ns, {}, &Span::to_ns);
    if (around != kept.end() && around->from_ns <= window.from_ns && window.to_ns <= around->to_ns)
      return window;
  }
  return {};
}

enum class CallKind : std::uint8_t {
  ordinary,   // its operations, if it has any, say all that it may have waited for
  poll,       // a test or a probe that found nothing
  unmatched,  // it may have waited for ranks that are not known: see `Losses`
  paused,     // no call: measurement was switched off in this stretch, and the calls in it are missing
};

// A call that overlaps a window is recorded whole. Polls that follow each other within `poll_gap_ns` are one
// call, together with the one that ends them by finding something, whose kind and path it then has.
struct Call {
  std::uint64_t entry_ns = 0;
  std::uint64_t exit_ns = 0;
  std::uint32_t thread = 0;  // index into Process::profiles
  std::uint32_t node = 0;    // of that profile; its frame is the MPI function. 0 if the path was lost
  CallKind kind = CallKind::ordinary;
};

inline constexpr std::uint64_t poll_gap_ns = 2'000;

enum class OperationKind : std::uint8_t {
  send,
  receive,  // a wildcard's peer and tag are those of the message that it got
  probe,    // it found the message with this number, and left it for a receive. MPI_Mprobe is a receive
  // Collectives, by whom a rank needs. It may leave sooner if it gets no data from them, as in MPI_Alltoallv.
  all_to_all,  // everyone: a barrier, an all-reduce, an all-gather, making a communicator
  from_root,   // the root, which is `peer`: a broadcast, a scatter
  to_root,     // at the root, which is `peer`, everyone: a reduction, a gather
  scan,        // those whose `peer` is lower, which here is the rank's own place in the communicator
  neighbour,   // `peer`. A call has one of these for each source, or one with `no_peer` if it has none
};

constexpr bool is_collective(OperationKind kind) { return kind >= OperationKind::all_to_all; }

inline constexpr std::int32_t no_peer = -1;
inline constexpr std::uint32_t no_call = ~0U;

// A rank counts messages for a bounded number of peers and tags, and those of any more have this number. Such
// a message can be matched only where a window has one send and one receive for its peer and tag.
inline constexpr std::uint32_t unnumbered = ~0U;

// One rank's part in a message or a collective. A blocking call both posts and completes it. Each start of a
// persistent request is one. What is cancelled, or is for MPI_PROC_NULL, is none.
struct Operation {
  std::uint64_t communicator = 0;
  std::uint64_t posted_ns = 0;  // the entry of the call that posted it, recorded or not
  std::int32_t peer = no_peer;
  std::int32_t tag = 0;  // for a collective, the size of the communicator
  std::uint32_t number = 0;
  std::uint32_t posted_by = no_call;     // index of the call; `no_call` if that is in no window
  std::uint32_t completed_by = no_call;  // the same, and also if the request was freed or never completed
  OperationKind kind = OperationKind::send;
};

// Where a thread was between two of its calls. The time between calls is exact, and samples only share it
// out: a short stretch mostly has none, and a very long one has some hundreds that weigh more. Threads that
// make no MPI calls have none.
struct Sample {
  std::uint64_t time_ns = 0;
  std::uint64_t weight_ns = 0;
  std::uint32_t thread = 0;
  std::uint32_t node = 0;
  bool is_blocked = false;  // and otherwise it ran; time with no core is in no weight
};

// Counts for the whole run, in windows or not.
struct Losses {
  std::uint64_t one_sided = 0;   // calls on windows of memory
  std::uint64_t file = 0;        // calls on files
  std::uint64_t other = 0;       // calls with another world, collectives between two groups, failed calls
  std::uint64_t unnumbered = 0;  // messages
  std::uint64_t unrecorded = 0;  // calls in a window for which there was no room
};

}  // namespace sonde::schema::mpi
