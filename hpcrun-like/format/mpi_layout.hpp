// How a rank's windows of MPI calls lie in the file: one MpiWindowsRecord, and chunks that are used over and
// over. Both are records of the process. The runtime includes this header.
#pragma once

#include <cstddef>

#include "common/schema/mpi_windows.hpp"

namespace sonde::measurement {

// The strata from MPI_Init to the latest call, and the length of each one's window.
struct Strata {
  using Span = schema::mpi::Span;

  static constexpr std::uint32_t most = 64;

  std::uint64_t first = 0;  // its start, shifted right by `bits`
  std::uint32_t bits = 0;
  std::uint32_t count = 0;
  std::uint8_t window_bits[most] = {};

  constexpr Span stratum(std::size_t index) const {
    return schema::mpi::stratum_at((first + index) << bits, bits);
  }

  constexpr Span window(std::size_t index) const {
    Span window = stratum(index);
    for (unsigned now = bits; now > window_bits[index]; --now) window = schema::mpi::surviving_half(window);
    return window;
  }

  // As in MpiRecord.
  template <class Spans>
  Spans kept() const {
    Spans spans{Span{0, stratum(0).from_ns}};
    const auto add = [&](Span span) {
      if (spans.back().to_ns != span.from_ns) spans.push_back(span);
      spans.back().to_ns = span.to_ns;
    };
    for (std::size_t index = 0; index < count; ++index) add(window(index));
    add({stratum(count - 1).to_ns, ~std::uint64_t{0}});
    return spans;
  }
};

struct MpiWindowsRecord {
  std::uint32_t rank = 0;
  std::uint32_t size = 0;
  schema::mpi::Span application;
  std::uint64_t is_finalized = 0;
  schema::mpi::Losses losses;
  Strata strata;
};

// Entries of one thread, in order. Each begins with its type.
struct MpiChunk {
  // 32 of these records fill a block.
  static constexpr std::size_t capacity = 2000;

  std::uint64_t serial;    // counts up from 1 with each use of a chunk
  std::uint64_t previous;  // the serial of the thread's last chunk, whose last call may go on here
  std::uint32_t profile;
  std::uint32_t used;
  alignas(8) std::byte entries[capacity];
  std::uint64_t serial_again;  // it differs if the chunk was taken for a new use while it was being written
};

enum class MpiEntryType : std::uint8_t { call = 1, operation, sample };

struct MpiCallEntry {
  MpiEntryType type = MpiEntryType::call;
  schema::mpi::CallKind kind = {};
  std::uint32_t item = 0;
  std::uint64_t entry_ns = 0;
  std::uint64_t exit_ns = 0;
};

// What a call does with an operation. A wildcard has an entry only where it is completed.
enum class MpiStep : std::uint8_t { posts, completes, posts_and_completes, cancels };

// It belongs to the last call before it.
struct MpiOperationEntry {
  MpiEntryType type = MpiEntryType::operation;
  schema::mpi::OperationKind kind = {};
  MpiStep step = {};
  std::int32_t peer = schema::mpi::no_peer;
  std::int32_t tag = 0;
  std::uint32_t number = 0;
  std::uint64_t communicator = 0;
  std::uint64_t posted_ns = 0;
};

struct MpiSampleEntry {
  MpiEntryType type = MpiEntryType::sample;
  std::uint8_t is_blocked = 0;
  std::uint32_t item = 0;
  std::uint64_t time_ns = 0;
  std::uint64_t weight_ns = 0;
};

static_assert(sizeof(MpiCallEntry) == 24 && sizeof(MpiOperationEntry) == 32 && sizeof(MpiSampleEntry) == 24);

}  // namespace sonde::measurement
