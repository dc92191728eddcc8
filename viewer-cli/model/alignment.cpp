#include "viewer-cli/model/alignment.hpp"

#include <algorithm>

namespace sonde::viewer {

std::vector<std::pair<std::size_t, std::size_t>> align(std::size_t before, std::size_t after,
                                                       const Merit& merit) {
  constexpr std::size_t largest_table = 1 << 22;
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  const std::size_t stride = after + 1;
  if ((before + 1) * stride > largest_table) return pairs;
  std::vector<double> best((before + 1) * stride);  // for the items from i and j on
  for (std::size_t i = before; i-- > 0;) {
    for (std::size_t j = after; j-- > 0;) {
      best[i * stride + j] = std::max({best[(i + 1) * stride + j + 1] + merit(i, j),
                                       best[(i + 1) * stride + j], best[i * stride + j + 1]});
    }
  }
  for (std::size_t i = 0, j = 0; i < before && j < after;) {
    if (best[i * stride + j] == best[(i + 1) * stride + j]) {
      ++i;
    } else if (best[i * stride + j] == best[i * stride + j + 1]) {
      ++j;
    } else {
      pairs.emplace_back(i++, j++);
    }
  }
  return pairs;
}

double common_cost(double before, double after) {
  constexpr double next_to_nothing = 1e-9;
  return std::max(std::min(before, after), 0.0) + next_to_nothing;
}

}  // namespace sonde::viewer
