#include "hpcrun-like/plugins/mpi/operations.hpp"

#include "hpcrun-like/base/word_map.hpp"

namespace sonde::runtime::mpi {
namespace {

using enum Parameter;
using Kind = schema::mpi::OperationKind;
using State = Part::State;

void give_up(Part& part, std::uint64_t Losses::* loss = &Losses::other) {
  part.state = State::unmatched;
  count_loss(loss);
}

Kind collective_kind(Flow flow) {
  switch (flow) {
    case Flow::broadcast:
    case Flow::scatter: return Kind::from_root;
    case Flow::reduce:
    case Flow::gather: return Kind::to_root;
    case Flow::scan: return Kind::scan;
    case Flow::neighbour_gather:
    case Flow::neighbour_to_all: return Kind::neighbour;
    default: return Kind::all_to_all;
  }
}

}  // namespace

void Operations::plan_message(Part& part, const Call& call, Kind kind) const {
  const bool sends = kind == Kind::send;
  if (call.has(partitions))
    return give_up(part);       // its data leaves in calls that have no request to wait for
  if (!call.has(comm)) return;  // the probe that took the message was its receive
  part.rank = call.number(sends ? peer : source);
  if (part.rank == abi_.null_process) return;
  part.operation.kind = kind;
  part.operation.tag = call.number(sends ? tag : in_tag);
  part.comm = abi_.handle(call[comm]);
  part.state = part.rank < 0 || part.operation.tag < 0 ? State::wildcard : State::planned;
  if (!call.has(request)) return;
  if (part.state == State::wildcard && call.function.flow == Flow::exchange)
    return give_up(part);  // MPICH leaves the status of MPI_Isendrecv empty
  if (part.state == State::wildcard || call.function.is_persistent) part.comm_name = name_of(abi_, part.comm);
}

[[gnu::noinline]] void Operations::plan_collective(Part& part, const Call& call) const {
  const Flow flow = call.function.flow;
  const Word child = call.has(made) ? abi_.handle_at(call[made], 0) : abi_.null_communicator;
  if (flow == Flow::make_group) {
    if (child == abi_.null_communicator) return;
    name_by_members(abi_, child);
  }
  part.comm = flow == Flow::make_group ? child : abi_.handle(call[comm]);
  const CollectiveCount counted = count_collective(abi_, part.comm, signature_of(call));
  if (flow == Flow::make && child != abi_.null_communicator)
    name_child(abi_, child, counted, !call.has(request));
  if (counted.communicator == no_name || counted.shape.is_inter) return give_up(part);

  MpiOperationEntry& operation = part.operation;
  operation.kind = collective_kind(flow);
  operation.tag = counted.shape.size;
  operation.number = counted.number;
  operation.communicator = part.comm_name = counted.communicator;
  if (operation.kind == Kind::scan) operation.peer = counted.shape.rank;
  if (call.has(peer)) operation.peer = world_rank_in(abi_, part.comm, call.number(peer));
  // Ranks make persistent collectives in the same order, but may start them in any.
  if (call.function.is_persistent) {
    operation.communicator = combine_words(counted.communicator, counted.number);
    operation.number = 0;
  }
  part.state = State::numbered;
}

Part Operations::send_of(const Call& call) const {
  Part part;
  plan_message(part, call, Kind::send);
  return part;
}

[[gnu::flatten]] Part Operations::part_of(const Call& call) const {
  Part part;
  switch (call.function.flow) {
    case Flow::send: plan_message(part, call, Kind::send); break;
    case Flow::exchange:
    case Flow::receive:
    case Flow::take: plan_message(part, call, Kind::receive); break;
    case Flow::probe: plan_message(part, call, Kind::probe); break;
    case Flow::make:
    case Flow::make_group: plan_collective(part, call); break;
    case Flow::connect: give_up(part); break;
    default:
      if (call.function.family == Family::collective) plan_collective(part, call);
      if (call.function.family == Family::one_sided) give_up(part, &Losses::one_sided);
      if (call.function.family == Family::file) give_up(part, &Losses::file);
  }
  return part;
}

void Operations::number(Part& part) const {
  MpiOperationEntry& operation = part.operation;
  const Counted what = operation.kind == Kind::send      ? Counted::send
                       : operation.kind == Kind::receive ? Counted::receive
                                                         : Counted::probe;
  const MessageCount counted = count_message(abi_, part.comm, part.rank, operation.tag, what);
  if (counted.communicator == no_name || counted.peer == no_rank) return give_up(part);
  if (counted.number == schema::mpi::unnumbered) count_loss(&Losses::unnumbered);
  operation.communicator = part.comm_name = counted.communicator;
  operation.number = counted.number;
  operation.peer = counted.peer;
  part.state = State::numbered;
}

void Operations::resolve(Part& part, Word status) const {
  const int* envelope = reinterpret_cast<const int*>(status) + abi_.source_in_status;
  part.rank = envelope[0];
  part.operation.tag = envelope[1];
  if (part.rank < 0) return give_up(part);
  number(part);
}

void Operations::note(Part& part, MpiStep step) const {
  if (log_ == nullptr) return;
  if (part.state == State::unmatched) log_->mark_unmatched();
  if (part.state != State::numbered) return;
  part.operation.step = step;
  if (part.operation.kind != Kind::neighbour) return log_->add_operation(part.operation);
  if (!is_still_named(part.comm, part.comm_name)) return log_->mark_unmatched();
  const std::span<const int> sources = sources_of(abi_, part.comm);
  if (sources.empty()) log_->add_operation(part.operation);
  for (const int source : sources) {
    part.operation.peer = source;
    log_->add_operation(part.operation);
  }
}

void Operations::perform(Part& part, Word status) const {
  if (part.state == State::planned) number(part);
  if (part.state == State::wildcard) resolve(part, status);
  part.operation.posted_ns = entry_ns_;
  note(part, MpiStep::posts_and_completes);
}

Part Operations::start(Part& plan) const {
  Part part = plan;
  if (plan.state == State::numbered) ++plan.operation.number;
  if (plan.state == State::planned && !is_still_named(plan.comm, plan.comm_name)) give_up(part);
  return part;
}

void Operations::post(Part& part) const {
  if (part.state == State::planned) number(part);
  part.operation.posted_ns = entry_ns_;
  note(part, MpiStep::posts);
}

void Operations::complete(Part& part, Word status, bool is_cancelled) const {
  if (is_cancelled && part.operation.kind == Kind::receive) {
    if (part.state != State::numbered) return;
    if (is_still_named(part.comm, part.comm_name))
      count_message(abi_, part.comm, part.rank, part.operation.tag, Counted::cancelled_receive);
    return note(part, MpiStep::cancels);
  }
  if (part.state == State::wildcard && !is_still_named(part.comm, part.comm_name)) give_up(part);
  if (part.state == State::wildcard) resolve(part, status);
  note(part, MpiStep::completes);
}

}  // namespace sonde::runtime::mpi
