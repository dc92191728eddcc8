// The metrics and tables of MPI calls. docs/sources.md describes them.
#pragma once

#include "common/schema/mpi.hpp"
#include "hpcrun-like/plugins/mpi/poll_habit.hpp"
#include "hpcrun-like/plugins/mpi/transfer.hpp"
#include "hpcrun-like/plugins/support/recording.hpp"

namespace sonde::runtime::mpi {

void define_records();

// The time from MPI_Init to the last call that has been seen, on the runtime's active clock.
void begin_application(std::uint64_t now);
void note_progress(const Recording& recording, std::uint64_t now);

// This thread is in no call any more, whether or not measurement is still on.
void close_call();

// What is known of one call path that ends in an MPI function, in one profile. It lasts as long as the
// process.
class CallSite {
 public:
  // Null if there is no room.
  static CallSite* at(const Recording& recording, Item item, const Function& function);

  // The one for the same path in the caller's profile, or null.
  CallSite* in(const Recording& recording) {
    return recording.profile() == profile_ ? this : at(recording, recording.item_for(place_), *function_);
  }

  Item item() const { return place_.item; }

  // A call counts from its beginning, so that one which never returns is seen, with its time so far.
  void begin_call(const Recording& recording, Instant start);
  void end_call(const Recording& recording, Instant start, Instant end, std::uint64_t stated_bytes);
  void add_transfer(const Recording& recording, const Transfer& transfer);

  // For calls that are not timed, on the thread of one that was. The second may be null.
  std::uint64_t& calls_in_row() const { return row_->calls; }
  std::uint64_t* calls_in_metric() const { return calls_; }
  void add_time(const Recording& recording, std::uint64_t ns);

  PollHabit& habit() { return habit_; }
  // What the log calls a poll here that found nothing.
  schema::mpi::CallKind kind_of_poll() const {
    return habit_.is_at_work() ? schema::mpi::CallKind::ordinary : schema::mpi::CallKind::poll;
  }

 private:
  void charge(const Recording& recording, std::uint64_t*& counter, std::uint32_t metric,
              std::uint64_t amount) const;
  void add_size(const Recording& recording, std::uint64_t bytes);
  void add_traffic(const Recording& recording, int from, int to, std::uint64_t bytes);

  Place place_;
  const Profile* profile_;
  const Function* function_;
  bool has_returned_;
  PollHabit habit_;
  // Where the file keeps what this site changed last time, which is mostly what it changes next.
  schema::mpi::CallRow* row_;
  schema::mpi::RankRow* rank_;
  schema::mpi::SizeRow* size_;
  schema::mpi::TrafficRow* traffic_;
  std::uint64_t *time_, *calls_, *out_, *in_;
};

}  // namespace sonde::runtime::mpi
