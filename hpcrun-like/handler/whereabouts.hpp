// Keeps a thread's PlaceRow and StayRow, which say where it is now and since when.
//
// A thread that computes is at another address in each sample, but the calls that it is under stay the same.
// So each of those has the time since which all samples have fallen under it.
#pragma once

#include "common/schema/hangs.hpp"
#include "common/schema/time.hpp"
#include "hpcrun-like/store/profile.hpp"

namespace sonde::runtime {

// The caller holds the thread, and times are monotonic. All-zero memory is valid.
class Whereabouts {
 public:
  struct Wait {
    schema::TimePart part;
    bool is_locked_out;
    std::uint64_t cpu_ns;  // the thread's clock
  };

  // These two follow the walk that has found `item`.
  void note_sample(Profile& profile, int thread_id, Item item, std::uint64_t now);
  void note_wait(Profile& profile, int thread_id, Item item, std::uint64_t now, Wait wait);

  void note_awaited_thread(int thread_id);
  // It is not blocked, but may have had no sample since it was.
  void note_running(std::uint64_t cpu_ns, std::uint64_t now);
  void note_end();
  // While measurement is off.
  void lose_sight();

  // `real_ns` counts from 1970.
  bool has_slept_since(std::uint64_t real_ns) const;

 private:
  static constexpr std::size_t most_levels = 96;

  bool move(Profile& profile, int thread_id, Item item, std::uint64_t now);
  void follow_callers(const Profile& profile, std::uint64_t now);

  schema::hangs::PlaceRow* place_;
  schema::hangs::StayRow* stay_;
  std::uint64_t cpu_at_wait_ns_;
  std::size_t level_count_;
  Item callers_[most_levels];  // outermost first
  std::uint64_t since_ns_[most_levels];
};

}  // namespace sonde::runtime
