// A call path's delay is negative where it is early, and a database's values must not be. Setting each
// negative value to 0 would turn sampling noise into delay. So delays are summed over the ranks and up the
// tree first. Each frame then shares what is left of its own among the callees that have any.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "prof-db/input/input.hpp"
#include "prof-db/support/team.hpp"

namespace sonde::prof::replay {

class NetDelay {
 public:
  // The frames are the whole job's. Thread-safe.
  void add(std::uint32_t frame, double ns);
  // By the whole team. Only the leader needs the frames.
  void settle(Team& team, std::span<const Frame> frames);
  // What stays of one of the amounts that were added.
  double of(std::uint32_t frame, double ns) const;

 private:
  // In whole ns, whose sums do not depend on their order.
  struct Sum {
    std::uint32_t frame = 0;
    std::int64_t all = 0, positive = 0;
  };
  struct Kept {
    std::uint32_t frame = 0;
    double share = 0;
  };

  std::mutex mutex_;
  std::map<std::uint32_t, Sum> sums_;
  std::vector<Kept> kept_;  // by frame
};

}  // namespace sonde::prof::replay
