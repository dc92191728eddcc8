#include "hpcrun-like/handler/whereabouts.hpp"

#include "hpcrun-like/store/process.hpp"
#include "hpcrun-like/store/rows.hpp"

namespace sonde::runtime {

using schema::hangs::ThreadState;

void Whereabouts::follow_callers(const Profile& profile, std::uint64_t now) {
  constexpr std::uint64_t shortest_stay_ns = 250'000'000;
  const std::size_t count = std::min<std::size_t>(profile.last_depth() + 1, most_levels);
  std::size_t level = std::min(count, level_count_);
  while (level > 0 && callers_[level - 1] != profile.last_item_at(level - 1)) --level;
  for (; level < count; ++level) {
    callers_[level] = profile.last_item_at(level);
    since_ns_[level] = now;
  }
  level_count_ = count;
  for (level = count - 1; level > 0 && now < since_ns_[level] + shortest_stay_ns;) --level;
  *stay_ = {static_cast<std::uint32_t>(callers_[level]), process.epoch_ns + since_ns_[level]};
}

// False if there is no room for the rows.
bool Whereabouts::move(Profile& profile, int thread_id, Item item, std::uint64_t now) {
  if (place_ == nullptr) place_ = row_with_key<schema::hangs::PlaceRow>(profile, 0);
  if (stay_ == nullptr) stay_ = row_with_key<schema::hangs::StayRow>(profile, 0);
  if (place_ == nullptr || stay_ == nullptr) return false;
  if (place_->context != static_cast<std::uint32_t>(item) || level_count_ == 0)
    place_->since_ns = process.epoch_ns + now;
  place_->context = static_cast<std::uint32_t>(item);
  place_->thread_id = thread_id;
  place_->awaited_thread = 0;
  follow_callers(profile, now);
  return true;
}

void Whereabouts::note_sample(Profile& profile, int thread_id, Item item, std::uint64_t now) {
  if (move(profile, thread_id, item, now)) place_->state = static_cast<std::uint64_t>(ThreadState::running);
}

void Whereabouts::note_wait(Profile& profile, int thread_id, Item item, std::uint64_t now, Wait wait) {
  if (!move(profile, thread_id, item, now)) return;
  cpu_at_wait_ns_ = wait.cpu_ns;
  place_->asleep_ns = process.epoch_ns + now;
  place_->part = static_cast<std::uint64_t>(wait.part);
  place_->state =
      static_cast<std::uint64_t>(wait.is_locked_out ? ThreadState::locked_out : ThreadState::blocked);
}

void Whereabouts::note_awaited_thread(int thread_id) {
  if (place_ != nullptr) place_->awaited_thread = thread_id;
}

// A thread that only wakes for the signal that kills it has not left its wait.
void Whereabouts::note_running(std::uint64_t cpu_ns, std::uint64_t now) {
  constexpr std::uint64_t least_work_ns = 2'000'000;
  constexpr auto running = static_cast<std::uint64_t>(ThreadState::running);
  if (place_ == nullptr || place_->state == running || cpu_ns < cpu_at_wait_ns_ + least_work_ns) return;
  place_->state = running;
  place_->since_ns = process.epoch_ns + now;
  place_->awaited_thread = 0;
}

void Whereabouts::note_end() {
  level_count_ = 0;
  if (place_ != nullptr) place_->state = static_cast<std::uint64_t>(ThreadState::ended);
}

bool Whereabouts::has_slept_since(std::uint64_t real_ns) const {
  return place_ != nullptr &&
         (place_->state != static_cast<std::uint64_t>(ThreadState::running) || place_->asleep_ns >= real_ns);
}

void Whereabouts::lose_sight() {
  level_count_ = 0;
  if (place_ != nullptr) *place_ = {.thread_id = place_->thread_id};
}

}  // namespace sonde::runtime
