// Communicators' names, and the counts of their collectives and messages, by the rules in
// common/schema/mpi_windows.hpp. The library is asked about a handle when it is first seen, so it must be
// valid.
#pragma once

#include <optional>
#include <span>

#include "hpcrun-like/plugins/mpi/groups.hpp"

namespace sonde::runtime::mpi {

// For one with members in another world.
inline constexpr std::uint64_t no_name = 0;

std::uint64_t name_of(const Abi& abi, Word comm);

// Whether the handle has not been freed since it had this name. It asks the library nothing.
bool is_still_named(Word comm, std::uint64_t name);

struct CollectiveCount {
  std::uint64_t communicator = no_name;
  std::uint32_t number = 0;
  Shape shape;
};

// What all members' calls of one collective must have in common.
struct Signature {
  const Function* function = nullptr;
  int root = no_rank;
};

inline Signature signature_of(const Call& call) {
  return {&call.function, call.has(Parameter::peer) ? call.number(Parameter::peer) : no_rank};
}

CollectiveCount count_collective(const Abi& abi, Word comm, Signature signature);

struct MessageCount {
  std::uint64_t communicator = no_name;
  std::uint32_t number = 0;
  int peer = no_rank;  // in the world
};

enum class Counted : std::uint8_t { send, receive, probe, cancelled_receive };

MessageCount count_message(const Abi& abi, Word comm, int rank, int tag, Counted what);

// `parent` is the count of the call that made it. One that is not ready must not be asked about yet.
void name_child(const Abi& abi, Word comm, const CollectiveCount& parent, bool is_ready);
void name_by_members(const Abi& abi, Word comm);
void forget_communicator(Word comm);

// In the world, for a communicator with a topology. They last until it is forgotten.
std::span<const int> sources_of(const Abi& abi, Word comm);

// The rest is for the helper. It asks the library nothing, and finds nothing while the tables are in use.

struct CommunicatorState {
  std::uint64_t last_use = 0;
  std::uint64_t name = no_name;
  Shape shape;
  std::uint32_t collectives = 0;
  Signature last;
};

struct ChannelState {
  std::uint64_t last_use = 0;
  std::uint64_t communicator = no_name;
  int rank = 0;
  int tag = 0;
  std::uint32_t sent = 0;
  std::uint32_t received = 0;
};

struct Progress {
  std::span<CommunicatorState> communicators;
  std::span<ChannelState> channels;
  bool has_all_channels = true;
};

CommunicatorState peek_at_communicator(Word comm);
ChannelState peek_at_channel(Word comm, int rank, int tag);

// As many of the most recently used as there is room for, and the world. Intercommunicators are left out.
std::optional<Progress> peek_at_progress(std::span<CommunicatorState> communicator_room,
                                         std::span<ChannelState> channel_room);

}  // namespace sonde::runtime::mpi
