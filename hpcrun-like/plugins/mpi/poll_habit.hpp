// Whether a line that polls in a tight loop is waiting. `while (!done) MPI_Test(...)` is. A loop that looks
// for a message between any two updates of a table polls as often, but is at work. A wait goes on until it
// has found something, and does little else meanwhile. This reads no clock.
#pragma once

#include <cstdint>

#include "common/schema/mpi_windows.hpp"

namespace sonde::runtime::mpi {

// Some polls in a row that found nothing.
struct PollStretch {
  std::uint64_t polls = 0;
  std::uint64_t polling_ns = 0;  // in them
  std::uint64_t elapsed_ns = 0;
  std::uint64_t off_core_ns = 0;  // of that, as far as is known
  bool yields = false;            // it gives up its core after each

  std::uint64_t running_ns() const { return elapsed_ns - off_core_ns; }
  bool is_tight() const { return yields || running_ns() <= (1 + polls) * schema::mpi::poll_gap_ns; }
};

// It counts polls and not time, most of which a loop may spend with no core. All-zero memory is valid.
class PollHabit {
 public:
  // `most_idle_ns` is the longest that a loop of this program takes between two polls if it only waits.
  void add(const PollStretch& stretch, std::uint64_t most_idle_ns) {
    if (!stretch.is_tight()) return;
    polls_ += stretch.polls;
    const std::uint64_t idle_ns =
        schema::mpi::poll_gap_ns + stretch.polling_ns + stretch.polls * most_idle_ns;
    const bool is_idle = stretch.yields || stretch.running_ns() <= idle_ns;
    (is_idle ? idle_in_this_loop_ : at_work_) += stretch.polls;
  }

  // A loop is abandoned if the program goes on to other calls without what it polled for.
  void end_loop(bool is_abandoned) {
    if (is_abandoned) at_work_ += idle_in_this_loop_;
    idle_in_this_loop_ = 0;
  }

  bool is_at_work() const { return at_work_ > polls_ / one_in; }

 private:
  // A loop at work often finds something too, and then looks like a wait.
  static constexpr std::uint64_t one_in = 5;

  std::uint64_t polls_ = 0;
  std::uint64_t at_work_ = 0;
  std::uint64_t idle_in_this_loop_ = 0;
};

}  // namespace sonde::runtime::mpi
