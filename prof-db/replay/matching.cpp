#include "prof-db/replay/matching.hpp"

#include <algorithm>
#include <numeric>

#include "common/interner.hpp"
#include "prof-db/support/hash.hpp"

namespace sonde::prof::replay {
namespace {

// What all the parties agree in.
struct Key {
  std::uint64_t communicator = 0;
  std::uint32_t number = 0;
  std::uint32_t sender = nobody, receiver = nobody, tag = 0;

  bool operator==(const Key&) const = default;
  std::uint64_t hash() const {
    return mix(mix(mix(communicator, 1), std::uint64_t{number} << 32 | tag),
               std::uint64_t{sender} << 32 | receiver);
  }
};

Key key_of(const Operation& operation, std::uint32_t rank) {
  if (is_collective(operation.kind)) return {operation.communicator, operation.number};
  const auto peer = static_cast<std::uint32_t>(operation.peer);
  const bool sends = operation.kind == OperationKind::send;
  return {operation.communicator, operation.number, sends ? rank : peer, sends ? peer : rank,
          static_cast<std::uint32_t>(operation.tag)};
}

}  // namespace

Matches::Matches(std::span<const Slice> slices) : slices_(slices), starts_(1) {
  std::size_t operations = 0;
  for (const Slice& slice : slices) operations += slice.operations.size();
  std::vector<std::uint32_t> numbers;
  numbers.reserve(operations);
  Interner<Key> keys(operations / 2);  // most have a partner
  for (const Slice& slice : slices) {
    for (const Operation& operation : slice.operations) keys.prefetch_slot(key_of(operation, slice.rank));
    for (const Operation& operation : slice.operations) {
      const std::uint32_t number = numbers.emplace_back(keys.add(key_of(operation, slice.rank)));
      if (number + 1 == starts_.size()) starts_.push_back(0);
      ++starts_[number + 1];
    }
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<std::uint32_t> next = starts_;
  parties_.resize(numbers.size());
  auto number = numbers.begin();
  for (std::uint32_t slice = 0; slice < slices.size(); ++slice) {
    for (std::uint32_t index = 0; index < slices[slice].operations.size(); ++index)
      parties_[next[*number++]++] = {slice, index};
  }
}

std::uint32_t Matches::slice_of(std::int32_t rank) const {
  const auto wanted = static_cast<std::uint32_t>(rank);
  const auto found = std::ranges::lower_bound(slices_, wanted, {}, &Slice::rank);
  return found != slices_.end() && found->rank == wanted ? found - slices_.begin() : nobody;
}

Message message_of(const Matches& matches, Match match) {
  Message message;
  for (const Party& party : match) {
    const OperationKind kind = matches.operation(party).kind;
    if (kind == OperationKind::probe) continue;
    const Party*& end = kind == OperationKind::send ? message.send : message.receive;
    message.is_ambiguous = message.is_ambiguous || end != nullptr;
    end = &party;
  }
  return message;
}

}  // namespace sonde::prof::replay
