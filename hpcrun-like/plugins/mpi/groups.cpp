#include "hpcrun-like/plugins/mpi/groups.hpp"

#include <cstdlib>
#include <mutex>

#include "hpcrun-like/handler/word_map.hpp"
#include "hpcrun-like/plugins/support/spin_lock.hpp"

namespace sonde::runtime::mpi {
namespace {

// A rank is translated when it is first used, since most processes talk to few of a large group.
struct Translations {
  int* stored;  // a world rank plus `stored_bias`, or 0 if it is not known yet
  int size;
};
constexpr int stored_bias = 2;

constinit Shape world_shape;
constinit SpinLock lock;
constinit WordMap<Translations> translations;

struct Translation {
  int world_rank = no_rank;
  int group_size = 0;
};

Translation translate(const Abi& abi, Word handle, bool is_window, int rank) {
  Word group = 0;
  Word everyone = 0;
  const bool has_group = is_window                   ? ask<"PMPI_Win_get_group">(handle, &group)
                         : shape_of(handle).is_inter ? ask<"PMPI_Comm_remote_group">(handle, &group)
                                                     : ask<"PMPI_Comm_group">(handle, &group);
  Translation result;
  if (!has_group) return result;
  if (ask<"PMPI_Group_size">(group, &result.group_size) && rank < result.group_size &&
      ask<"PMPI_Comm_group">(abi.world, &everyone)) {
    ask<"PMPI_Group_translate_ranks">(group, 1, &rank, everyone, &result.world_rank);
    ask<"PMPI_Group_free">(&everyone);
  }
  ask<"PMPI_Group_free">(&group);
  result.world_rank = std::max(result.world_rank, no_rank);  // MPI_UNDEFINED, for a spawned process
  return result;
}

}  // namespace

Shape shape_of(Word comm) {
  Shape shape;
  int is_inter = 0;
  ask<"PMPI_Comm_rank">(comm, &shape.rank);
  ask<"PMPI_Comm_size">(comm, &shape.size);
  ask<"PMPI_Comm_test_inter">(comm, &is_inter);
  shape.peers = shape.size;
  shape.is_inter = is_inter != 0;
  if (shape.is_inter) ask<"PMPI_Comm_remote_size">(comm, &shape.peers);
  return shape;
}

Neighbours neighbours_in(const Abi& abi, Word comm) {
  int topology = 0;
  int count = 0;
  if (!ask<"PMPI_Topo_test">(comm, &topology)) return {};
  if (topology == abi.cartesian) {
    ask<"PMPI_Cartdim_get">(comm, &count);
    return {2 * count, 2 * count};
  }
  if (topology == abi.graph) {
    ask<"PMPI_Graph_neighbors_count">(comm, shape_of(comm).rank, &count);
    return {count, count};
  }
  Neighbours neighbours;
  int is_weighted = 0;
  ask<"PMPI_Dist_graph_neighbors_count">(comm, &neighbours.sources, &neighbours.destinations, &is_weighted);
  return neighbours;
}

void learn_world(const Abi& abi) { world_shape = shape_of(abi.world); }

Shape world() { return world_shape; }

int world_rank_of_peer(const Abi& abi, const Call& call) {
  const int rank = call.number(Parameter::peer);
  const bool is_window = call.has(Parameter::window);
  const Word handle = abi.handle(call[is_window ? Parameter::window : Parameter::comm]);
  if (rank < 0 || world_shape.size == 0) return no_rank;
  if (handle == abi.world) return rank;
  {
    const std::lock_guard guard(lock);
    const Translations* known = translations.find(handle);
    if (known != nullptr && rank < known->size && known->stored[rank] != 0)
      return known->stored[rank] - stored_bias;
  }
  const Translation found = translate(abi, handle, is_window, rank);
  const std::lock_guard guard(lock);
  Translations* known = rank < found.group_size ? translations.find_or_add(handle) : nullptr;
  if (known != nullptr && known->stored == nullptr) {
    known->stored = static_cast<int*>(std::calloc(found.group_size, sizeof(int)));
    known->size = known->stored != nullptr ? found.group_size : 0;
  }
  if (known != nullptr && rank < known->size) known->stored[rank] = found.world_rank + stored_bias;
  return found.world_rank;
}

void forget_group(Word handle) {
  const std::lock_guard guard(lock);
  if (const Translations* known = translations.find(handle)) std::free(known->stored);
  translations.erase(handle);
}

}  // namespace sonde::runtime::mpi
