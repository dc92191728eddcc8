#pragma once

// The cores that each thread could run on.

#include <algorithm>
#include <limits>
#include <map>
#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

inline constexpr double unlimited_cores = std::numeric_limits<double>::infinity();

struct ThreadCores {
  const Numbers* bound = nullptr;   // empty if unknown, like the next
  const Numbers* usable = nullptr;  // if it were not bound
  double quota = unlimited_cores;   // of its control group
};

class Cores {
 public:
  explicit Cores(const Analysis& analysis);
  Cores(const Cores&) = delete;

  // Equal lists have one address. `index` is in the analysis's threads.
  const ThreadCores& operator[](std::size_t index) const { return by_thread_[index]; }

  // What each rank has for itself: the cores of its threads, or its part of those that its host's ranks
  // share. A run that recorded none has no entries.
  std::map<std::uint32_t, double> by_rank() const;

 private:
  const Numbers* list(std::string_view text);

  const Analysis& analysis_;
  std::map<std::string_view, Numbers> lists_;
  std::vector<ThreadCores> by_thread_;
};

// How many different cores the lists have.
template <class Lists>
double count_cores(const Lists& lists) {
  Numbers all;
  for (const Numbers* list : lists) all.insert(all.end(), list->begin(), list->end());
  std::ranges::sort(all);
  return static_cast<double>(std::ranges::unique(all).begin() - all.begin());
}

}  // namespace sonde::viewer
