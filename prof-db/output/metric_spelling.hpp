#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "common/schema/time.hpp"
#include "prof-db/input/input.hpp"

namespace sonde::prof {

// A metric's name for other tools. llnl-hatchet reads both "CPUTIME (sec)" and "REALTIME (sec)" into its
// column `time`, one over the other, so the one that is not the run's clock has its unit in square brackets.
inline std::string spelling_of(const Metric& metric, const std::vector<Metric>& measured) {
  const bool is_clock =
      metric.name == schema::wall_time_metric || metric.name == metric_name(schema::TimePart::cpu);
  if (!is_clock || metric.name == measured.front().name ||
      std::ranges::count(measured, schema::blocked_time_metric, &Metric::name) == 0)
    return metric.name;
  return metric.name.substr(0, metric.name.find(' ')) + " [sec]";
}

}  // namespace sonde::prof
