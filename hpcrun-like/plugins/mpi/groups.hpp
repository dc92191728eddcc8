// Who is behind a communicator or a window.
#pragma once

#include "hpcrun-like/plugins/mpi/library.hpp"

namespace sonde::runtime::mpi {

inline constexpr int no_rank = -1;

struct Shape {
  int rank = 0;
  int size = 0;
  int peers = 0;  // the size of the remote group of an intercommunicator, and otherwise `size`
  bool is_inter = false;
};

struct Neighbours {
  int sources = 0;
  int destinations = 0;
};

Shape shape_of(Word comm);
Neighbours neighbours_in(const Abi& abi, Word comm);

// After MPI_Init. A program that uses only sessions has no world.
void learn_world(const Abi& abi);
Shape world();

// The rank in MPI_COMM_WORLD of the call's peer, or `no_rank` if it has none there.
int world_rank_of_peer(const Abi& abi, const Call& call);

// The handle may come to mean another group.
void forget_group(Word handle);

}  // namespace sonde::runtime::mpi
