#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "prof-db/format/model.hpp"
#include "prof-db/merge/propagate.hpp"
#include "prof-db/settings.hpp"

namespace sonde::prof {

// What the summary profile holds of each series. A profile with no value at a context counts as 0.
// llnl-hatchet ignores formulas and takes the last of all sums for the plain one, so that follows the squares
// again.
enum class Statistic { sum, squares, min, max, sum_again };

inline std::string_view formula_of(Statistic statistic) {
  return statistic == Statistic::squares ? "($$^2)" : statistic == Statistic::sum_again ? "($$*1)" : "$$";
}

inline database::Combine combine_of(Statistic statistic) {
  using database::Combine;
  return statistic == Statistic::min   ? Combine::min
         : statistic == Statistic::max ? Combine::max
                                       : Combine::sum;
}

struct Statistics {
  std::vector<Statistic> kept{Statistic::sum};
  std::size_t metric_count;

  Statistics(const Settings& settings, std::size_t metrics) : metric_count(metrics) {
    if (settings.moments) kept.insert(kept.end(), {Statistic::squares, Statistic::sum_again});
    if (settings.extrema) kept.insert(kept.end(), {Statistic::min, Statistic::max});
  }

  // A sum has its instance's id, which one of hatchet's readers relies on.
  std::uint16_t id(std::size_t position, std::uint16_t instance) const {
    return position * metric_count * scope_count + instance;
  }
};

}  // namespace sonde::prof
