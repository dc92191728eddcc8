// How many bytes a call moves.
#pragma once

#include "hpcrun-like/plugins/mpi/groups.hpp"

namespace sonde::runtime::mpi {

struct Transfer {
  std::uint64_t out = 0;  // sent or written
  std::uint64_t in = 0;   // received or read

  // What the call's own count says, whoever gets the data. It is mpiP's measure.
  std::uint64_t stated = 0;

  int peer = no_rank;          // in the world
  bool is_message = false;     // it goes to or comes from one peer, even if it is empty
  bool awaits_status = false;  // which will tell `in`
  bool is_file = false;
};

// Only for a call that has succeeded, since the library would refuse questions about bad arguments.
Transfer transfer_of(const Abi& abi, const Call& call);

std::uint64_t bytes_in_status(const Abi& abi, Word status);

// Only for a request's status. A file's blocking call leaves that flag as it was.
bool was_cancelled(Word status);

}  // namespace sonde::runtime::mpi
