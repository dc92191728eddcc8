// A collective's bytes are those that the rank's own buffers give and take, whatever the algorithm does
// between. Parameters that the standard calls insignificant on a rank may hold anything, and are not read.
#include "hpcrun-like/plugins/mpi/transfer.hpp"

namespace sonde::runtime::mpi {
namespace {

using enum Parameter;

// The counts and types of the sending or the receiving side.
class Side {
 public:
  Side(const Abi& abi, const Call& call, bool receives)
      : abi_(abi),
        call_(call),
        count_(receives ? in_count : count),
        counts_(receives ? in_counts : counts),
        type_(receives ? in_type : type),
        types_(receives ? in_types : types) {}

  std::uint64_t for_peer(int index = 0) const { return bytes(count_for(index), call_.has(types_), index); }

  std::uint64_t for_all(int peers) const {
    if (!call_.has(counts_)) return peers > 0 ? peers * for_peer() : 0;
    std::uint64_t sum = 0;
    for (int index = 0; index < peers; ++index) sum += call_.has(types_) ? for_peer(index) : count_for(index);
    return call_.has(types_) ? sum : bytes(static_cast<std::int64_t>(sum), false, 0);
  }

  // mpiP takes a single count once, and adds up an array of them.
  std::uint64_t as_stated(int peers) const { return for_all(call_.has(counts_) ? peers : 1); }

 private:
  std::int64_t count_for(int index) const {
    if (call_.has(counts_)) {
      return call_.has_wide_counts ? call_.pointer<std::int64_t>(counts_)[index]
                                   : call_.pointer<int>(counts_)[index];
    }
    if (!call_.has(count_)) return 1;
    const auto wide = static_cast<std::int64_t>(call_[count_]);
    if (call_.has(partitions)) return call_.number(partitions) * wide;
    return call_.has_wide_counts ? wide : call_.number(count_);
  }

  std::uint64_t bytes(std::int64_t elements, bool has_own_type, int index) const {
    if (elements <= 0) return 0;
    std::int64_t size = 0;
    ask<"PMPI_Type_size_x">(has_own_type ? abi_.handle_at(call_[types_], index) : call_[type_], &size);
    return elements * std::max<std::int64_t>(size, 0);
  }

  const Abi& abi_;
  const Call& call_;
  Parameter count_, counts_, type_, types_;
};

bool is_null(const Abi& abi, const Call& call, Parameter rank) {
  return call.has(rank) && call.number(rank) == abi.null_process;
}

Transfer message(const Abi& abi, const Call& call, std::uint64_t out, std::uint64_t in,
                 std::uint64_t stated) {
  if (is_null(abi, call, peer)) return {.stated = stated};
  return {.out = out, .in = in, .stated = stated, .peer = world_rank_of_peer(abi, call), .is_message = true};
}

Transfer point_to_point(const Abi& abi, const Call& call) {
  const Flow flow = call.function.flow;
  const std::uint64_t out = flow != Flow::receive ? Side(abi, call, false).for_peer() : 0;
  Transfer transfer = flow != Flow::receive ? message(abi, call, out, 0, out) : Transfer{};
  if (flow == Flow::send || is_null(abi, call, source)) return transfer;
  // MPICH leaves the status of MPI_Isendrecv empty.
  transfer.awaits_status = flow == Flow::receive || call.has(status);
  if (!transfer.awaits_status) transfer.in = call.has(in_count) ? Side(abi, call, true).for_peer() : out;
  return transfer;
}

[[gnu::noinline]] Transfer one_sided(const Abi& abi, const Call& call) {
  const Flow flow = call.function.flow;
  const Side origin(abi, call, false);
  const bool only_reads = flow == Flow::fetch && abi.handle(call[operation]) == abi.no_operation;
  const std::uint64_t bytes = only_reads ? 0 : origin.for_peer();
  switch (flow) {
    case Flow::put: return message(abi, call, bytes, 0, bytes);
    case Flow::get: return message(abi, call, 0, bytes, bytes);
    case Flow::swap: return message(abi, call, 2 * bytes, bytes, bytes);
    default: return message(abi, call, bytes, Side(abi, call, call.has(in_count)).for_peer(), bytes);
  }
}

[[gnu::noinline]] Transfer rooted(const Abi& abi, const Call& call) {
  if (is_null(abi, call, peer)) return {};
  const Side out(abi, call, false), in(abi, call, true);
  const Shape shape = shape_of(call[comm]);
  const bool is_root = call.number(peer) == (shape.is_inter ? abi.root : shape.rank);
  const bool has_share = !(shape.is_inter && is_root);
  const bool is_in_place = is_root && call.has(buffer) && call[buffer] == abi.in_place;
  Transfer transfer;
  switch (call.function.flow) {
    case Flow::broadcast: (is_root ? transfer.out : transfer.in) = transfer.stated = out.for_peer(); break;
    case Flow::reduce:
      transfer.stated = out.for_peer();
      transfer.out = has_share ? transfer.stated : 0;
      transfer.in = is_root ? transfer.stated : 0;
      break;
    case Flow::gather:
      if (has_share) transfer.out = is_in_place ? in.for_peer(shape.rank) : out.for_peer();
      if (is_root) transfer.in = in.for_all(shape.peers);
      transfer.stated = is_in_place ? 0 : transfer.out;
      break;
    default:
      if (has_share) transfer.in = is_in_place ? out.for_peer(shape.rank) : in.for_peer();
      if (is_root) transfer.out = out.for_all(shape.peers);
      transfer.stated = is_root ? out.as_stated(shape.peers) : call.has(counts) ? 0 : transfer.in;
  }
  return transfer;
}

[[gnu::noinline]] Transfer among_all(const Abi& abi, const Call& call) {
  const Side out(abi, call, false), in(abi, call, true);
  const Shape shape = shape_of(call[comm]);
  if (call.function.flow == Flow::reduce_scatter)
    return {out.for_all(shape.size), out.for_peer(shape.rank), out.as_stated(shape.size)};
  const bool gathers = call.function.flow == Flow::all_gather;
  const std::uint64_t received = in.for_all(shape.peers);
  if (call[buffer] == abi.in_place) return {gathers ? in.for_peer(shape.rank) : received, received};
  return {out.for_all(gathers ? 1 : shape.peers), received, out.as_stated(shape.peers)};
}

[[gnu::noinline]] Transfer among_neighbours(const Abi& abi, const Call& call) {
  const auto [sources, destinations] = neighbours_in(abi, call[comm]);
  const bool gathers = call.function.flow == Flow::neighbour_gather;
  return {Side(abi, call, false).for_all(gathers ? std::min(destinations, 1) : destinations),
          Side(abi, call, true).for_all(sources)};
}

[[gnu::noinline]] Transfer with_file(const Abi& abi, const Call& call) {
  Transfer transfer{.stated = Side(abi, call, false).for_peer(), .is_file = true};
  const bool reads = call.function.flow == Flow::read;
  // Open MPI leaves the status of a non-blocking read empty.
  transfer.awaits_status = reads && transfer.stated > 0 && call.has(status);
  if (!transfer.awaits_status) (reads ? transfer.in : transfer.out) = transfer.stated;
  return transfer;
}

}  // namespace

[[gnu::flatten]] Transfer transfer_of(const Abi& abi, const Call& call) {
  switch (call.function.flow) {
    case Flow::send:
    case Flow::receive:
    case Flow::exchange: return point_to_point(abi, call);
    case Flow::all_reduce:
    case Flow::scan: {
      const std::uint64_t bytes = Side(abi, call, false).for_peer();
      return {bytes, bytes, bytes};
    }
    case Flow::broadcast:
    case Flow::reduce:
    case Flow::gather:
    case Flow::scatter: return rooted(abi, call);
    case Flow::all_gather:
    case Flow::all_to_all:
    case Flow::reduce_scatter: return among_all(abi, call);
    case Flow::neighbour_gather:
    case Flow::neighbour_to_all: return among_neighbours(abi, call);
    case Flow::put:
    case Flow::get:
    case Flow::fetch:
    case Flow::swap: return one_sided(abi, call);
    case Flow::read:
    case Flow::write: return with_file(abi, call);
    default: return {};
  }
}

std::uint64_t bytes_in_status(const Abi& abi, Word status) {
  std::int64_t bytes = 0;
  ask<"PMPI_Get_elements_x">(status, abi.byte, &bytes);
  return std::max<std::int64_t>(bytes, 0);
}

bool was_cancelled(Word status) {
  int flag = 0;
  ask<"PMPI_Test_cancelled">(status, &flag);
  return flag != 0;
}

}  // namespace sonde::runtime::mpi
