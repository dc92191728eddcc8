#include "hpcrun-like/plugins/gpu/launches.hpp"

#include <algorithm>
#include <utility>

namespace sonde::gpu {

void Launches::add(std::uint64_t correlation, const Launch& launch) {
  const auto [place, is_new] = entries_.try_emplace(correlation);
  if (is_new || !place->second.is_listed) order_.push_back(&*place);
  if (!is_new) finished_ = 0;
  place->second = {launch};
}

void Launches::cancel(std::uint64_t correlation) {
  if (auto* found = resolve(correlation)) found->second.expect = Expect::none;
}

Launches::Entries::value_type* Launches::resolve(std::uint64_t correlation) {
  auto found = entries_.find(correlation);
  if (found == entries_.end()) return nullptr;
  const auto outer = found->second.outer != 0 ? entries_.find(found->second.outer) : entries_.end();
  return &*(outer != entries_.end() ? outer : found);
}

const Launch* Launches::find(std::uint64_t correlation) {
  auto* found = resolve(correlation);
  return found != nullptr ? &found->second : nullptr;
}

const Launch* Launches::report(std::uint64_t correlation) {
  auto* found = resolve(correlation);
  if (found == nullptr) return nullptr;
  Entry& entry = found->second;
  if (entry.first_report == 0) entry.first_report = ++reported_calls_;
  if (entry.expect == Expect::one) entry.expect = Expect::none;
  entry.is_straggler = false;
  if (!std::exchange(entry.is_listed, true)) order_.push_back(found);
  return &entry;
}

// Nothing says how many operations a graph has. It is taken to be over when another call's begin to arrive.
bool Launches::is_awaited(const Entry& entry) const {
  return entry.expect != Expect::none && !entry.is_straggler &&
         (entry.first_report == 0 || entry.first_report == reported_calls_);
}

void Launches::retire_oldest() {
  auto& [correlation, entry] = *order_.front();
  order_.pop_front();
  --passed_;
  if (finished_ > 0) --finished_;
  entry.is_listed = false;
  const bool may_come = entry.is_straggler && entry.expect != Expect::none && entry.first_report == 0;
  if (!may_come || entries_.size() > order_.size() + most_stragglers)
    entries_.erase(std::uint64_t{correlation});
}

// Most calls are reported long before they pass the horizon, and need not be looked at again and again.
std::deque<Launches::Entries::value_type*>::iterator Launches::first_unfinished() {
  finished_ = std::max(finished_, passed_);
  while (finished_ < order_.size() && order_[finished_]->second.expect == Expect::none) ++finished_;
  return order_.begin() + finished_;
}

std::uint64_t Launches::advance(std::uint64_t limit_ns) {
  // Each thread's calls are in order of time, but those of different threads are not.
  std::uint64_t horizon = limit_ns;
  for (auto place = first_unfinished(); place != order_.end(); ++place) {
    if (is_awaited((*place)->second)) horizon = std::min(horizon, (*place)->second.time_ns);
  }
  while (passed_ < order_.size() && order_[passed_]->second.time_ns < horizon) ++passed_;
  while (passed_ > kept_past_horizon) retire_oldest();
  return horizon;
}

void Launches::stop_awaiting(std::uint64_t before_ns) {
  for (auto place = first_unfinished(); place != order_.end(); ++place) {
    Entry& entry = (*place)->second;
    if (entry.time_ns < before_ns && is_awaited(entry)) entry.is_straggler = true;
  }
}

bool Launches::is_awaiting() const {
  return std::any_of(order_.begin() + passed_, order_.end(),
                     [&](const auto* place) { return is_awaited(place->second); });
}

}  // namespace sonde::gpu
