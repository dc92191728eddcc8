// Who is behind a communicator or a window.
#pragma once

#include <span>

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

// After MPI_Init.
void learn_world(const Abi& abi);
// After MPI_Session_init, and before MPI_Session_finalize. With no MPI_COMM_WORLD, a session's process set of
// that name stands for it.
void add_session(Word session);
void remove_session(Word session);
bool is_last_session();  // and there is no MPI_COMM_WORLD

inline constinit Shape world_shape;
inline const Shape& world() { return world_shape; }

// The rank in MPI_COMM_WORLD of the call's peer, or `no_rank` if it has none there.
int world_rank_of_peer(const Abi& abi, const Call& call);
int world_rank_in(const Abi& abi, Word handle, int rank, bool is_window = false);

// The same on all members. 0 if some are not of this world.
std::uint64_t hash_of_members(const Abi& abi, Word comm);

// The world ranks that a neighbourhood collective receives from, in memory from malloc.
std::span<int> list_sources(const Abi& abi, Word comm);

// The handle may come to mean another group.
void forget_group(Word handle);

}  // namespace sonde::runtime::mpi
