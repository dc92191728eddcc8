#include "prof-db/replay/net_delay.hpp"

#include <algorithm>
#include <cmath>

namespace sonde::prof::replay {

void NetDelay::add(std::uint32_t frame, double ns) {
  constexpr double most_ns = 1e15;  // so that a damaged record overflows no sum
  const std::int64_t whole = std::llround(std::clamp(ns, -most_ns, most_ns));
  const std::scoped_lock lock(mutex_);
  Sum& sum = sums_[frame];
  sum = {frame, sum.all + whole, sum.positive + std::max<std::int64_t>(whole, 0)};
}

void NetDelay::settle(Team& team, std::span<const Frame> frames) {
  std::vector<Sum> sums;
  sums.reserve(sums_.size());
  for (const auto& [frame, sum] : sums_) sums.push_back(sum);
  team.gather(sums);
  team.on_leader([&] {
    struct Node {
      std::int64_t own = 0, positive = 0, inclusive = 0;
      std::int64_t claims = 0;  // of itself and its callees
      double share = 0;         // of those, that is met
    };
    const auto above_zero = [](std::int64_t ns) { return std::max<std::int64_t>(ns, 0); };
    std::vector<Node> nodes(frames.size());
    for (const Sum& sum : sums) {
      nodes[sum.frame].own += sum.all;
      nodes[sum.frame].positive += sum.positive;
    }
    for (std::size_t frame = nodes.size(); frame-- > 0;) {
      Node& node = nodes[frame];
      node.inclusive += node.own;
      node.claims += above_zero(node.own);
      if (frame == 0) break;
      nodes[frames[frame].parent].inclusive += node.inclusive;
      nodes[frames[frame].parent].claims += above_zero(node.inclusive);
    }
    for (std::uint32_t frame = 0; frame < nodes.size(); ++frame) {
      Node& node = nodes[frame];
      if (node.inclusive <= 0) continue;
      node.share = (frame == 0 ? 1 : nodes[frames[frame].parent].share) *
                   static_cast<double>(node.inclusive) / static_cast<double>(node.claims);
      if (node.own > 0)
        kept_.push_back(
            {frame, node.share * static_cast<double>(node.own) / static_cast<double>(node.positive)});
    }
  });
  team.broadcast(kept_);
}

double NetDelay::of(std::uint32_t frame, double ns) const {
  const auto kept = std::ranges::lower_bound(kept_, frame, {}, &Kept::frame);
  return ns > 0 && kept != kept_.end() && kept->frame == frame ? ns * kept->share : 0;
}

}  // namespace sonde::prof::replay
