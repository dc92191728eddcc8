// HPCToolkit's legacy database: a tree in `experiment.xml`, and each thread's values in a `.metric-db` file.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/mapped_file.hpp"
#include "prof-db/input/input.hpp"

namespace sonde::prof {

class LegacyExperiment {
 public:
  // Throws Error.
  explicit LegacyExperiment(Bytes xml);

  const std::string& title() const { return title_; }
  bool has_thread_values() const { return !columns_.empty(); }

  // One profile, with no identifiers: that of one thread, or the sum that the XML itself holds.
  Measurement thread(Bytes metric_db, Bytes trace) const;
  Measurement sum() const;

 private:
  class Parser;

  struct Node {
    std::uint32_t parent = 0;  // a position in `nodes_`
    std::uint32_t frame = 0;
    std::uint32_t id = 0;
  };

  // An inclusive metric.
  struct Column {
    std::string name;
    std::uint32_t id = 0;
    double scale = 1;
  };

  struct StoredSum {
    std::uint32_t node = 0;
    double value = 0;
  };

  Measurement without_values(const std::vector<Column>& columns) const;
  void add_values(Profile& profile, std::uint16_t metric, const std::vector<double>& inclusive,
                  double precision) const;
  void read_trace(Bytes trace, Measurement& measurement) const;

  std::string title_;
  std::vector<Label> labels_;
  std::vector<Frame> frames_ = std::vector<Frame>(1);
  std::vector<Node> nodes_{{.id = 1}};
  std::vector<Column> columns_;  // of the `.metric-db` files
  std::vector<Column> sum_columns_;
  std::map<std::uint32_t, std::vector<StoredSum>> sums_;  // by the metric's id
  std::map<std::uint32_t, std::uint32_t> traced_frames_;  // by the id in a trace
  double ticks_per_second_ = 1e6;
};

}  // namespace sonde::prof
