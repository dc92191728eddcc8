#include "hpcrun-like/time/shared_time.hpp"

#include <algorithm>

namespace sonde::runtime {
namespace {

// Both in units of the spacing between sightings.
constexpr std::uint64_t most_surplus = 4;  // that a batch takes beyond its weight
constexpr std::uint64_t most_unpaid = 16;  // that waits for a sighting

// Integers only: the program may trap floating-point errors, and a wide division is a library call.
std::uint64_t proportion(std::uint64_t amount, std::uint64_t part, std::uint64_t whole) {
  for (; whole >> 31 != 0; whole >>= 1) part >>= 1;
  return part >= whole ? amount : amount / whole * part + amount % whole * part / whole;
}

}  // namespace

std::uint64_t SharedTime::take_time(std::uint64_t ns) {
  ns = std::min(ns, unpaid_ns());
  time_ns_ -= ns;
  return ns;
}

void SharedTime::add_sighting(Item item, TimePart part, std::uint64_t weight_ns) {
  if (sighting_count_++ == batch_size) {
    time_ns_ -= paid_ns_;
    weight_ns_ = allowed_ns_ = paid_ns_ = share_count_ = 0;
    sighting_count_ = 1;
  }
  const auto is_same = [&](const Share& share) { return share.item == item && share.part == part; };
  last_ = std::find_if(shares_, shares_ + share_count_, is_same) - shares_;
  if (last_ == share_count_) shares_[share_count_++] = {item, part, 0, 0};
  extend_last_sighting(weight_ns);
}

void SharedTime::extend_last_sighting(std::uint64_t weight_ns) {
  if (share_count_ == 0) return;
  shares_[last_].weight_ns += weight_ns;
  weight_ns_ += weight_ns;
  has_changed_ = true;
}

void SharedTime::pay_sightings(Payee& payee, std::uint64_t spacing_ns) {
  const std::uint64_t most_ns =
      std::max(weight_ns_, allowed_ns_) + std::min(weight_ns_, most_surplus * spacing_ns);
  std::uint64_t amount = std::min(time_ns_, most_ns);
  if (has_changed_ || amount != paid_ns_) {
    paid_ns_ = amount;
    std::uint64_t weight = weight_ns_;
    for (Share* share = shares_; share < shares_ + share_count_; ++share) {
      const std::uint64_t due = proportion(amount, share->weight_ns, weight);
      if (due != share->paid_ns)
        payee.pay(share->item, share->part, static_cast<std::int64_t>(due - share->paid_ns));
      share->paid_ns = due;
      amount -= due;
      weight -= share->weight_ns;
    }
  }
  has_changed_ = false;
}

void SharedTime::settle(Payee& payee, TimePart unseen_part, std::uint64_t spacing_ns) {
  pay_sightings(payee, spacing_ns);
  if (unpaid_ns() > most_unpaid * spacing_ns) payee.pay_unseen(unseen_part, take_time(unpaid_ns()));
}

}  // namespace sonde::runtime
