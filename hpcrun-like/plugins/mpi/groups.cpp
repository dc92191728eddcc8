#include "hpcrun-like/plugins/mpi/groups.hpp"

#include <cstdlib>
#include <mutex>

#include "hpcrun-like/base/word_map.hpp"
#include "hpcrun-like/plugins/support/spin_lock.hpp"

namespace sonde::runtime::mpi {
namespace {

// A rank is translated when it is first used, since most processes talk to few of a large group.
struct Translations {
  int* stored;  // a world rank plus `stored_bias`, or 0 if it is not known yet
  int size;
};
constexpr int stored_bias = 2;

bool has_world_communicator = false;
std::atomic<int> session_count = 0;
std::atomic<Word> first_session = 0;
constinit SpinLock lock;
constinit WordMap<Translations> translations;

struct Translation {
  int world_rank = no_rank;
  int group_size = 0;
};

// Groups of different sessions must not meet, and nothing tells which session a communicator is from.
bool make_world_group(const Abi& abi, Word* group) {
  if (has_world_communicator) return ask<"PMPI_Comm_group">(abi.world, group);
  const Word session = first_session;
  return session != 0 && session_count == 1 &&
         ask<"PMPI_Group_from_session_pset">(session, "mpi://WORLD", group);
}

Translation translate(const Abi& abi, Word handle, bool is_window, int rank) {
  Word group = 0;
  Word everyone = 0;
  const bool has_group = is_window                   ? ask<"PMPI_Win_get_group">(handle, &group)
                         : shape_of(handle).is_inter ? ask<"PMPI_Comm_remote_group">(handle, &group)
                                                     : ask<"PMPI_Comm_group">(handle, &group);
  Translation result;
  if (!has_group) return result;
  if (ask<"PMPI_Group_size">(group, &result.group_size) && rank < result.group_size &&
      make_world_group(abi, &everyone)) {
    ask<"PMPI_Group_translate_ranks">(group, 1, &rank, everyone, &result.world_rank);
    ask<"PMPI_Group_free">(&everyone);
  }
  ask<"PMPI_Group_free">(&group);
  result.world_rank = std::max(result.world_rank, no_rank);  // MPI_UNDEFINED, for a spawned process
  return result;
}

// Translating every member can take the library time in the square of their number, so a few stand for all.
// The group is freed.
std::uint64_t hash_of_group(Word group, Word everyone) {
  constexpr std::int64_t most = 16;
  int size = 0, ranks[most] = {}, world_ranks[most] = {};
  ask<"PMPI_Group_size">(group, &size);
  const int count = static_cast<int>(std::min<std::int64_t>(size, most));
  for (int nth = 1; nth < count; ++nth)
    ranks[nth] = static_cast<int>(nth * std::int64_t{size - 1} / (count - 1));
  const bool is_known = ask<"PMPI_Group_translate_ranks">(group, count, ranks, everyone, world_ranks);
  ask<"PMPI_Group_free">(&group);
  std::uint64_t hash = combine_words(0, size);
  for (const int rank : std::span(world_ranks, count)) {
    if (!is_known || rank < 0) return 0;
    hash = combine_words(hash, rank);
  }
  return hash;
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

void learn_world(const Abi& abi) {
  world_shape = shape_of(abi.world);
  has_world_communicator = true;
}

void add_session(Word session) {
  if (session_count++ == 0) first_session = session;
  Word group = 0;
  if (world_shape.size != 0 || !ask<"PMPI_Group_from_session_pset">(session, "mpi://WORLD", &group)) return;
  ask<"PMPI_Group_rank">(group, &world_shape.rank);
  ask<"PMPI_Group_size">(group, &world_shape.size);
  ask<"PMPI_Group_free">(&group);
}

void remove_session(Word session) {
  --session_count;
  first_session.compare_exchange_strong(session, 0);
}

bool is_last_session() { return session_count == 1 && !has_world_communicator; }

int world_rank_of_peer(const Abi& abi, const Call& call) {
  const bool is_window = call.has(Parameter::window);
  const Word handle = abi.handle(call[is_window ? Parameter::window : Parameter::comm]);
  return world_rank_in(abi, handle, call.number(Parameter::peer), is_window);
}

int world_rank_in(const Abi& abi, Word handle, int rank, bool is_window) {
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

std::uint64_t hash_of_members(const Abi& abi, Word comm) {
  Word everyone = 0, local = 0, remote = 0;
  if (!make_world_group(abi, &everyone)) return 0;
  std::uint64_t hash = ask<"PMPI_Comm_group">(comm, &local) ? hash_of_group(local, everyone) : 0;
  if (hash != 0 && shape_of(comm).is_inter) {
    const std::uint64_t other =
        ask<"PMPI_Comm_remote_group">(comm, &remote) ? hash_of_group(remote, everyone) : 0;
    hash = other != 0 ? hash + other : 0;
  }
  ask<"PMPI_Group_free">(&everyone);
  return hash;
}

std::span<int> list_sources(const Abi& abi, Word comm) {
  const auto [count, destinations] = neighbours_in(abi, comm);
  // A distributed graph also gives its destinations, and weights for both.
  const std::size_t room = 2 * (static_cast<std::size_t>(count) + destinations) + 1;
  int* sources = static_cast<int*>(std::calloc(room, sizeof(int)));
  int topology = 0;
  if (sources == nullptr || !ask<"PMPI_Topo_test">(comm, &topology)) return {sources, 0};
  if (topology == abi.cartesian) {
    for (int next = 0; next < count; next += 2)
      ask<"PMPI_Cart_shift">(comm, next / 2, 1, sources + next, sources + next + 1);
  } else if (topology == abi.graph) {
    ask<"PMPI_Graph_neighbors">(comm, shape_of(comm).rank, count, sources);
  } else {
    int* others = sources + count + count;
    ask<"PMPI_Dist_graph_neighbors">(comm, count, sources, sources + count, destinations, others,
                                     others + destinations);
  }
  int* end = sources;
  for (const int source : std::span(sources, count)) {
    if (const int rank = world_rank_in(abi, comm, source); rank != no_rank) *end++ = rank;
  }
  return {sources, end};
}

void forget_group(Word handle) {
  const std::lock_guard guard(lock);
  if (const Translations* known = translations.find(handle)) std::free(known->stored);
  translations.erase(handle);
}

}  // namespace sonde::runtime::mpi
