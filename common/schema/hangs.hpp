// Where each thread is at a measurement's last update, and what it waits for. All of these rows change in
// place. Times count from 1970, on the clock of the rank's node, and all numbers are below 2^63.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/schema/rows.hpp"

namespace sonde::schema::hangs {

enum class ThreadState : std::uint8_t {
  running,
  blocked,
  locked_out,  // blocked with no time limit, until another thread of its process wakes it
  ended,
};

// A thread's latest sample, or the wait in which it still is. `part` is the wait's TimePart. The thread has
// been seen nowhere else from `since_ns`, and has not run at all from `asleep_ns`. `awaited_thread` is the
// kernel's id of the thread whose mutex or end it seems to wait for; only one that a row has is to be
// trusted.
struct PlaceRow {
  static constexpr std::string_view table = "places";
  SONDE_NUMBERS(context, since_ns, asleep_ns, state, part, thread_id, awaited_thread);
};

// The innermost call on that path under which all of the thread's samples have lately fallen.
struct StayRow {
  static constexpr std::string_view table = "stays";
  SONDE_NUMBERS(context, since_ns);
};

enum class Death : std::uint8_t { signal, exit, mpi_abort };

// Where a thread ended its process. `number` is the signal, the exit status or the error code.
struct DeathRow {
  static constexpr std::string_view table = "deaths";
  SONDE_NUMBERS(context, time_ns, death, number);
};

// The rest is for libraries through which ranks wait for each other. One that has only collectives, such as
// NCCL, keeps a MemberRow for each communicator, and an OpenCallRow with one AwaitedRow for its oldest
// collective that has not ended.

enum class Library : std::uint8_t { mpi, nccl };

enum class CallState : std::uint8_t {
  inside,
  polling,     // its calls from `since_ns` on were tests or probes that found nothing
  returned,    // at `since_ns`
  finalizing,  // this and the next: the rank takes part in nothing any more
  finalized,
};

enum CallFlag : std::uint8_t {
  needs_all = 1,           // and otherwise any one of the awaited operations ends the call
  awaits_more = 2,         // than its rows tell
  holds_up_rank = 4,       // no other thread of the rank can use the library meanwhile
  lists_all_channels = 8,  // so the rank has used none that has no row
};

// A thread's latest call, at the end of `context`. It was still so at `seen_ns`, or if that is 0 at the last
// update. A thread that polls has done next to nothing else from `idle_ns`. With no `since_ns` it is void.
struct OpenCallRow {
  static constexpr std::string_view table = "open_calls";
  SONDE_NUMBERS(context, since_ns, seen_ns, idle_ns, library, state, flags);
};

enum class Awaited : std::uint8_t { send, receive, probe, collective };

inline constexpr std::uint64_t any = 0xffff'ffff;      // peer or tag
inline constexpr std::uint64_t unknown = 0xffff'fffe;  // number
inline constexpr std::uint64_t world = 1;              // MPI_COMM_WORLD

// An operation of the call that has the same `since_ns` in the same profile. Communicators and numbers are as
// in mpi_windows.hpp, but `peer` is a rank of the communicator. For a collective it is the root or `any`, and
// `tag` is its signature: a hash of its function and root, on which all members must agree, or 0.
struct AwaitedRow {
  static constexpr std::string_view table = "awaited";
  SONDE_NUMBERS(since_ns, kind, communicator, peer, tag, number);
};

// The process is `rank` of `size` in a communicator. It has made so many `collectives` there, not counting a
// blocking one that is open, and the last had this `signature`. With no `size` it is void.
struct MemberRow {
  static constexpr std::string_view table = "communicators";
  SONDE_NUMBERS(library, communicator, size, rank, collectives, signature);
};

// The sends and receives that a rank has posted for one peer and tag, not counting blocking ones that are
// open. Only a rank that is held up lists them. With no `communicator` it is void.
struct ChannelRow {
  static constexpr std::string_view table = "channels";
  SONDE_NUMBERS(communicator, peer, tag, sent, received);
};

}  // namespace sonde::schema::hangs
