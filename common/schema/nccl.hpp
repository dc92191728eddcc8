// Collectives between GPUs. NCCL runs each group of operations as one kernel, and that is what a row counts.
#pragma once

#include <array>

#include "common/schema/metrics.hpp"
#include "common/schema/rows.hpp"

namespace sonde::schema::nccl {

// Parts of the kernels' time: that of NCCL's kernels, and of this, what no other kernel ran beside.
inline constexpr Metric time{"GKER_NCCL (sec)", Unit::seconds};
inline constexpr Metric exposed_time{"GKER_NCCL_EXPOSED (sec)", Unit::seconds};

// What the builder's replay makes of the time for which they hold a device up, in the order of mpi::Part.
inline constexpr std::array part_metrics{
    Metric{"NCCL Late Sender (sec)", Unit::seconds}, Metric{"NCCL Late Receiver (sec)", Unit::seconds},
    Metric{"NCCL Wait at Collective (sec)", Unit::seconds}, Metric{"NCCL Transfer (sec)", Unit::seconds},
    Metric{"NCCL Unmatched (sec)", Unit::seconds}};

// The first five are in the order of version 1 of NCCL's interface.
SONDE_NAMED_ENUM(Operation, operation_names, Broadcast, Reduce, AllGather, ReduceScatter, AllReduce, SendRecv,
                 Other)

// Of an open call: see hangs.hpp.
constexpr std::uint64_t signature_of(Operation operation) {
  return 1 + static_cast<std::uint64_t>(operation);
}
constexpr Operation with_signature(std::uint64_t signature) {
  return signature - 1 < operation_names.size() ? static_cast<Operation>(signature - 1) : Operation::Other;
}

// No rank can end it before all have begun it.
constexpr bool needs_all(Operation operation) {
  return operation >= Operation::AllGather && operation <= Operation::AllReduce;
}

// `ranks` is the communicator's size, or 0 before NCCL 2.27. Bytes are each rank's own.
struct CollectiveRow {
  static constexpr std::string_view table = "nccl_collectives";
  SONDE_NUMBERS(context, communicator, operation, ranks, count, bytes, ns);
};

}  // namespace sonde::schema::nccl
