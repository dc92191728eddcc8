// Which operations of a window belong together. It takes their numbers, and no clock.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "prof-db/replay/slice.hpp"

namespace sonde::prof::replay {

// One rank's part in a message or a collective.
struct Party {
  std::uint32_t slice = 0;
  std::uint32_t index = 0;  // of the operation
};

// The parties to one message or one collective that the window holds, in the order of their ranks.
using Match = std::span<const Party>;

class Matches {
 public:
  // The slices are in the order of their ranks, and must outlive this.
  explicit Matches(std::span<const Slice> slices);

  std::size_t size() const { return starts_.size() - 1; }
  Match operator[](std::size_t index) const {
    return Match(parties_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
  }

  std::span<const Slice> slices() const { return slices_; }
  const Operation& operation(Party party) const { return slices_[party.slice].operations[party.index]; }
  // Null if that call is not in the window.
  const Call* completion(Party party) const {
    const std::uint32_t call = operation(party).completed_by;
    return call == no_call ? nullptr : &slices_[party.slice].calls[call];
  }
  bool is_collective(Match match) const { return schema::mpi::is_collective(operation(match.front()).kind); }
  // `nobody` for a rank that left no record.
  std::uint32_t slice_of(std::int32_t rank) const;

 private:
  std::span<const Slice> slices_;
  std::vector<Party> parties_;
  std::vector<std::uint32_t> starts_;
};

struct Message {
  const Party* send = nullptr;  // each is null if the window lacks it
  const Party* receive = nullptr;
  bool is_ambiguous = false;  // as unnumbered messages with one tag are
};
Message message_of(const Matches& matches, Match match);

}  // namespace sonde::prof::replay
