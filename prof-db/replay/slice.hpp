// What one rank did in one window.
#pragma once

#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "hpcrun-like/format/mpi_record.hpp"

namespace sonde::prof::replay {

using measurement::MpiRecord;
using schema::mpi::Call;
using schema::mpi::CallKind;
using schema::mpi::no_call;
using schema::mpi::Operation;
using schema::mpi::OperationKind;
using schema::mpi::Sample;
using schema::mpi::Span;

inline constexpr std::uint32_t nobody = ~0U;
// Later than any clock, and far enough from overflow for sums and differences.
inline constexpr std::uint64_t end_of_time = std::uint64_t{1} << 62;

constexpr Span common_part(Span a, Span b) {
  const std::uint64_t from = std::max(a.from_ns, b.from_ns);
  return {from, std::max(from, std::min(a.to_ns, b.to_ns))};
}

constexpr Span span_of(const Call& call) { return {call.entry_ns, call.exit_ns}; }

// A thread that calls MPI. Its calls do not overlap.
struct Lane {
  std::uint32_t thread = 0;
  Span life;
  std::uint32_t first_call = 0, end_call = 0;
  std::uint32_t first_sample = 0, end_sample = 0;
};

// A rank's place in a communicator of NCCL's, which names peers so.
struct Seat {
  std::uint64_t communicator = 0;
  std::int32_t number = 0;
  std::uint32_t seats = 0;  // 0 if that is not known

  auto operator<=>(const Seat&) const = default;
};

struct Slice {
  std::uint32_t rank = 0;
  std::uint32_t host = 0;   // the ranks of one share a clock
  std::vector<Lane> lanes;  // at least one
  std::vector<Call> calls;  // lane by lane, in order of time
  std::vector<Sample> samples;
  std::vector<Operation> operations;  // each is posted or completed by one of the calls
  // Nodes are numbered for each rank. For those of calls, these numbers are the same on all ranks.
  std::vector<std::uint32_t> shared_nodes;
  std::vector<Seat> seats;
  std::uint64_t known_until_ns = end_of_time;  // the record of a rank that was killed ends before it did

  static auto fields(auto& self) {
    return std::tie(self.rank, self.host, self.lanes, self.calls, self.samples, self.operations,
                    self.shared_nodes, self.seats, self.known_until_ns);
  }
  std::span<const Call> calls_of(const Lane& lane) const {
    return std::span(calls).subspan(lane.first_call, lane.end_call - lane.first_call);
  }
  std::span<const Sample> samples_of(const Lane& lane) const {
    return std::span(samples).subspan(lane.first_sample, lane.end_sample - lane.first_sample);
  }
  std::uint32_t lane_of(std::uint32_t call) const;
};

// All that a rank recorded, with each loop that polls until something arrives made into one call.
Slice whole_slice(MpiRecord record);

// For each span, the calls that overlap it, with their operations, and the samples in it.
std::vector<Slice> cut(const Slice& whole, std::span<const Span> spans);

}  // namespace sonde::prof::replay
