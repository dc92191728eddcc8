#include "hpcrun-like/plugins/mpi/communicators.hpp"

#include <cstdlib>
#include <mutex>

#include "common/schema/hangs.hpp"
#include "common/schema/mpi_windows.hpp"
#include "hpcrun-like/base/word_map.hpp"
#include "hpcrun-like/plugins/support/spin_lock.hpp"

namespace sonde::runtime::mpi {
namespace {

// Some programs use ever new tags. A communicator that comes later still gets a few channels.
constexpr std::size_t most_channels = 32'000;
constexpr std::size_t channels_for_any = 30;

// The messages to and from one peer with one tag.
struct Channel {
  std::uint32_t sent;
  std::uint32_t received;
  int peer;
  std::uint64_t last_use;
};

struct Communicator {
  std::uint64_t name;
  Shape shape;  // of size 0 until it has been asked for
  std::uint32_t collectives;
  Signature last_collective;
  std::uint64_t last_use;
  std::uint32_t channel_count;
  bool is_full;  // for good, since a channel that has once been refused has lost its count
  WordMap<Channel> channels;
  int* sources;
  std::size_t source_count;
};

// It is never held during a call of the library.
constinit SpinLock lock;
constinit WordMap<Communicator> communicators;
constinit WordMap<std::uint32_t> count_with_members;
std::size_t channel_count = 0;
std::uint64_t use_count = 0;

void erase(Word comm) {
  Communicator* known = communicators.find(comm);
  if (known == nullptr) return;
  channel_count -= known->channel_count;
  known->channels.clear();
  std::free(known->sources);
  communicators.erase(comm);
}

void add(Word comm, std::uint64_t name) {
  erase(comm);
  if (Communicator* added = communicators.find_or_add(comm)) added->name = name;
}

std::uint64_t next_name_with(std::uint64_t members) {
  std::uint32_t* count = members != no_name ? count_with_members.find_or_add(members) : nullptr;
  return count != nullptr ? combine_words(members, (*count)++) : no_name;
}

// For one that Sonde did not see being made, or has not asked about yet.
[[gnu::noinline]] void learn(const Abi& abi, Word comm) {
  const Shape shape = shape_of(comm);
  const std::uint64_t members = comm != abi.world ? hash_of_members(abi, comm) : no_name;
  const std::lock_guard guard(lock);
  if (communicators.find(comm) == nullptr)
    add(comm, comm == abi.world ? schema::hangs::world : next_name_with(members));
  if (Communicator* known = communicators.find(comm)) known->shape = shape;
}

// Returns what `use` does, under the lock, or its type's default if there is no memory.
template <class Use>
auto with_communicator(const Abi& abi, Word comm, Use use) {
  std::unique_lock guard(lock);
  Communicator* known = communicators.find(comm);
  if (known == nullptr || known->shape.size == 0) [[unlikely]] {
    guard.unlock();
    learn(abi, comm);
    guard.lock();
    known = communicators.find(comm);
  }
  return known != nullptr ? use(*known) : decltype(use(*known)){};
}

MessageCount count_on(Communicator& communicator, Channel& channel, Counted what) {
  communicator.last_use = channel.last_use = ++use_count;
  std::uint32_t& count = what == Counted::send ? channel.sent : channel.received;
  const MessageCount counted{communicator.name, count, channel.peer};
  if (what == Counted::send || what == Counted::receive) ++count;
  if (what == Counted::cancelled_receive) --count;
  return counted;
}

Channel* add_channel(Communicator& communicator, std::uint64_t key, int peer) {
  if (Channel* known = communicator.channels.find(key)) return known;
  communicator.is_full |= channel_count >= most_channels && communicator.channel_count >= channels_for_any;
  Channel* added = !communicator.is_full ? communicator.channels.find_or_add(key) : nullptr;
  communicator.is_full = added == nullptr;
  if (added == nullptr) return nullptr;
  ++channel_count;
  ++communicator.channel_count;
  added->peer = peer;
  return added;
}

std::uint64_t channel_key(int rank, int tag) {
  return (static_cast<std::uint64_t>(rank) + 1) << 32 | static_cast<std::uint32_t>(tag);
}

[[gnu::noinline]] MessageCount count_first_message(const Abi& abi, Word comm, int rank, int tag,
                                                   Counted what) {
  const int peer = world_rank_in(abi, comm, rank);
  return with_communicator(abi, comm, [&](Communicator& known) {
    Channel* channel = add_channel(known, channel_key(rank, tag), peer);
    return channel != nullptr ? count_on(known, *channel, what)
                              : MessageCount{known.name, schema::mpi::unnumbered, peer};
  });
}

CommunicatorState state_of(const Communicator& known) {
  return {known.name == schema::hangs::world ? UINT64_MAX : known.last_use, known.name, known.shape,
          known.collectives, known.last_collective};
}

// `kept` grows within `room`. False if one had to go.
template <class State>
bool keep_if_recent(std::span<State> room, std::span<State>& kept, const State& state) {
  const auto is_later = [](const State& a, const State& b) { return a.last_use > b.last_use; };
  const bool has_room = kept.size() < room.size();
  if (!has_room && !is_later(state, kept.front())) return false;
  if (!has_room) std::ranges::pop_heap(kept, is_later);
  kept = room.first(kept.size() + (has_room ? 1 : 0));
  kept.back() = state;
  std::ranges::push_heap(kept, is_later);
  return has_room;
}

}  // namespace

std::uint64_t name_of(const Abi& abi, Word comm) {
  return with_communicator(abi, comm, [](const Communicator& known) { return known.name; });
}

bool is_still_named(Word comm, std::uint64_t name) {
  const std::lock_guard guard(lock);
  const Communicator* known = communicators.find(comm);
  return known != nullptr && known->name == name;
}

CollectiveCount count_collective(const Abi& abi, Word comm, Signature signature) {
  return with_communicator(abi, comm, [&](Communicator& known) {
    known.last_collective = signature;
    known.last_use = ++use_count;
    return CollectiveCount{known.name, known.collectives++, known.shape};
  });
}

MessageCount count_message(const Abi& abi, Word comm, int rank, int tag, Counted what) {
  {
    const std::lock_guard guard(lock);
    Communicator* known = communicators.find(comm);
    if (Channel* channel = known != nullptr ? known->channels.find(channel_key(rank, tag)) : nullptr)
      return count_on(*known, *channel, what);
  }
  return count_first_message(abi, comm, rank, tag, what);
}

void name_child(const Abi& abi, Word comm, const CollectiveCount& parent, bool is_ready) {
  // One call may make several, of different members. Only a duplicate is ever not ready.
  const std::uint64_t members = is_ready ? hash_of_members(abi, comm) : parent.communicator;
  const bool has_name = parent.communicator != no_name && members != no_name;
  const Shape shape = is_ready ? shape_of(comm) : parent.shape;
  const std::lock_guard guard(lock);
  add(comm, has_name ? combine_words(combine_words(parent.communicator, parent.number), members) : no_name);
  if (Communicator* added = communicators.find(comm)) {
    added->shape = shape;
    added->last_use = ++use_count;
  }
}

void name_by_members(const Abi& abi, Word comm) {
  const std::uint64_t members = hash_of_members(abi, comm);
  const std::lock_guard guard(lock);
  add(comm, next_name_with(members));
}

void forget_communicator(Word comm) {
  const std::lock_guard guard(lock);
  erase(comm);
}

std::span<const int> sources_of(const Abi& abi, Word comm) {
  const auto sources_in = [](const Communicator& known) {
    return std::span<const int>(known.sources, known.source_count);
  };
  if (const auto sources = with_communicator(abi, comm, sources_in); sources.data() != nullptr)
    return sources;
  const std::span<int> found = list_sources(abi, comm);
  const auto sources = with_communicator(abi, comm, [&](Communicator& known) {
    if (known.sources == nullptr) {
      known.sources = found.data();
      known.source_count = found.size();
    }
    return sources_in(known);
  });
  if (sources.data() != found.data()) std::free(found.data());
  return sources;
}

CommunicatorState peek_at_communicator(Word comm) {
  if (!lock.try_lock()) return {};
  const std::lock_guard guard(lock, std::adopt_lock);
  const Communicator* known = communicators.find(comm);
  return known != nullptr ? state_of(*known) : CommunicatorState();
}

ChannelState peek_at_channel(Word comm, int rank, int tag) {
  if (!lock.try_lock()) return {};
  const std::lock_guard guard(lock, std::adopt_lock);
  const Communicator* known = communicators.find(comm);
  if (known == nullptr) return {};
  const Channel* channel = known->channels.find(channel_key(rank, tag));
  const std::uint32_t none = known->is_full ? schema::mpi::unnumbered : 0;
  return {0,
          known->name,
          rank,
          tag,
          channel != nullptr ? channel->sent : none,
          channel != nullptr ? channel->received : none};
}

std::optional<Progress> peek_at_progress(std::span<CommunicatorState> communicator_room,
                                         std::span<ChannelState> channel_room) {
  if (!lock.try_lock()) return std::nullopt;
  const std::lock_guard guard(lock, std::adopt_lock);
  Progress progress;
  communicators.for_each([&](Word /*handle*/, const Communicator& known) {
    if (known.name == no_name || known.shape.is_inter) return;
    keep_if_recent(communicator_room, progress.communicators, state_of(known));
    progress.has_all_channels &= !known.is_full;
    if (channel_room.empty()) return;
    known.channels.for_each([&](std::uint64_t key, const Channel& channel) {
      progress.has_all_channels &=
          keep_if_recent(channel_room, progress.channels,
                         {channel.last_use, known.name, static_cast<int>(key >> 32) - 1,
                          static_cast<int>(key), channel.sent, channel.received});
    });
  });
  return progress;
}

}  // namespace sonde::runtime::mpi
