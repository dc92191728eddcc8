#pragma once

#include <cstdint>

#include "common/schema/time.hpp"
#include "hpcrun-like/store/item.hpp"

namespace sonde::runtime {

using schema::TimePart;

// Takes what an account has worked out.
class Payee {
 public:
  // A negative amount takes back a part of an earlier one.
  virtual void pay(Item item, TimePart part, std::int64_t ns) = 0;

  // Time that no call path is known for.
  virtual void pay_unseen(TimePart part, std::uint64_t ns) = 0;

 protected:
  ~Payee() = default;
};

// Time whose amount is exact, shared among the call paths at which the thread was sighted during such time.
//
// Giving each sighting the time since the last would move the end of every phase into the next one. Giving
// each its nominal weight would be fair, but miss the total. So the last few sightings share their time in
// proportion to their weights. For example, with ticks of 4 ms at A, A and B, and 9 ms in all, A gets 6 ms
// and B 3 ms. The shares are paid at once and corrected as more is known, so a killed process is owed
// nothing.
//
// All-zero memory is valid.
class SharedTime {
 public:
  void add_time(std::uint64_t ns) { time_ns_ += ns; }

  // Takes out what it can of the time that has not been paid.
  std::uint64_t take_time(std::uint64_t ns);
  std::uint64_t unpaid_ns() const { return time_ns_ - paid_ns_; }

  void add_sighting(Item item, TimePart part, std::uint64_t weight_ns);
  void extend_last_sighting(std::uint64_t weight_ns);

  // The present batch may take this much more time, however little it weighs.
  void allow(std::uint64_t ns) { allowed_ns_ += ns; }

  // They come `spacing_ns` apart.
  void pay_sightings(Payee& payee, std::uint64_t spacing_ns);

  // The same, and time that chance cannot have hidden from them is paid as unseen.
  void settle(Payee& payee, TimePart unseen_part, std::uint64_t spacing_ns);

 private:
  struct Share {
    Item item;
    TimePart part;
    std::uint64_t weight_ns;
    std::uint64_t paid_ns;
  };

  static constexpr std::uint32_t batch_size = 8;

  Share shares_[batch_size];
  std::uint32_t share_count_;
  std::uint32_t sighting_count_;
  std::uint32_t last_;
  std::uint64_t time_ns_;
  std::uint64_t weight_ns_;
  std::uint64_t allowed_ns_;
  std::uint64_t paid_ns_;
  bool has_changed_;
};

}  // namespace sonde::runtime
