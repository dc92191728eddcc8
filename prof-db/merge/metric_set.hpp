#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "prof-db/input/input.hpp"

namespace sonde::prof {

// The metrics of many files, merged by name. The result does not depend on the order of arrival.
class MetricSet {
 public:
  // Gives each one's position in `all()`.
  std::vector<std::uint16_t> absorb(std::span<const Metric> metrics);

  const std::vector<Metric>& all() const { return metrics_; }

 private:
  std::map<std::string, std::uint16_t, std::less<>> positions_;
  std::vector<Metric> metrics_;
};

// In the database's order.
struct Metrics {
  std::vector<Metric> measured;
  std::vector<Metric> derived;  // by a formula; only default.yaml lists them

  Metrics() = default;
  explicit Metrics(std::vector<Metric> metrics);
};

}  // namespace sonde::prof
