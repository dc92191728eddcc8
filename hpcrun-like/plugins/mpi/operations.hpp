// A call's part in messages and collectives. Each is numbered, whether or not the call is recorded.
#pragma once

#include "hpcrun-like/plugins/mpi/call_log.hpp"
#include "hpcrun-like/plugins/mpi/communicators.hpp"

namespace sonde::runtime::mpi {

struct Part {
  enum class State : std::uint8_t {
    none,
    numbered,
    planned,   // a message that is numbered when it is posted
    wildcard,  // and one that is when its status is known
    unmatched,
  };

  MpiOperationEntry operation;
  State state = State::none;
  int rank = 0;  // the peer, as the program named it
  Word comm = 0;
  std::uint64_t comm_name = no_name;  // for a request, which may outlive the handle
};

// The operations of one call that has succeeded.
class Operations {
 public:
  // `log` is null if the call is not recorded.
  Operations(const Abi& abi, CallLog* log, std::uint64_t entry_ns)
      : abi_(abi), log_(log), entry_ns_(entry_ns) {}

  // A collective is counted here, and a communicator that it makes is named.
  Part part_of(const Call& call) const;
  // An exchange has this beside its receive.
  Part send_of(const Call& call) const;

  // For a blocking call. `status` is read only for a receive.
  void perform(Part& part, Word status) const;

  // For requests. A persistent one keeps its plan, and each start posts the copy that `start` returns.
  Part start(Part& plan) const;
  void post(Part& part) const;
  void complete(Part& part, Word status, bool is_cancelled) const;

 private:
  void plan_message(Part& part, const Call& call, schema::mpi::OperationKind kind) const;
  void plan_collective(Part& part, const Call& call) const;
  void number(Part& part) const;
  void resolve(Part& part, Word status) const;
  void note(Part& part, MpiStep step) const;

  const Abi& abi_;
  CallLog* log_;
  std::uint64_t entry_ns_;
};

}  // namespace sonde::runtime::mpi
