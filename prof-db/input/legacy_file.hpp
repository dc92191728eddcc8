// HPCToolkit's legacy database: a tree in `experiment.xml`. Each thread's values are in a `.metric-db` file,
// or in columns of the XML, or nowhere: the XML may hold only sums.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/mapped_file.hpp"
#include "prof-db/input/input.hpp"

namespace sonde::prof {

struct LegacyThread {
  std::uint32_t rank = 0;
  std::uint32_t number = 0;

  auto operator<=>(const LegacyThread&) const = default;
};

class LegacyExperiment {
 public:
  // Throws Error.
  explicit LegacyExperiment(Bytes xml);

  const std::string& title() const { return title_; }
  bool describes_files() const { return !file_columns_.empty(); }
  std::vector<LegacyThread> threads_in_xml() const;

  // These give one profile, with no identifiers. With no thread it is the sum, or each node's share of that.
  Measurement from_file(Bytes metric_db) const;
  Measurement from_xml(std::optional<LegacyThread> thread, std::span<const double> shares = {}) const;
  void add_trace(Bytes trace, Measurement& measurement) const;

  // How much of the XML's sum one file holds. Not a number if the XML has none.
  double share_of_sum(Bytes metric_db) const;

  // A thread's share of each node, by the samples in its trace and in those of all threads.
  using SampleCounts = std::vector<double>;
  void count_samples(Bytes trace, SampleCounts& counts) const;
  std::vector<double> shares(SampleCounts own, SampleCounts all, std::size_t threads) const;

 private:
  class Parser;

  struct Node {
    std::uint32_t parent = 0;  // a position in `nodes_`
    std::uint32_t frame = 0;
    std::uint32_t id = 0;
    std::uint32_t procedure = 0;  // the node of the frame that holds it
  };

  struct Column {
    std::string name;
    std::uint32_t id = 0;
    double scale = 1;
    bool is_inclusive = true;  // or else each node has only its own cost
    std::optional<LegacyThread> thread;
  };

  struct StoredValue {
    std::uint32_t node = 0;
    double value = 0;
  };

  Measurement without_values() const;
  void add_metric(Measurement& measurement, const Column& column, const std::vector<double>& stored,
                  double precision, std::span<const double> shares = {}) const;

  std::string title_;
  std::vector<Label> labels_;
  std::vector<Frame> frames_ = std::vector<Frame>(1);
  std::vector<Node> nodes_{{.id = 1}};
  std::vector<Column> file_columns_, xml_columns_;
  std::map<std::uint32_t, std::vector<StoredValue>> xml_values_;  // by the metric's id
  std::map<std::uint32_t, std::uint32_t> traced_nodes_;           // by the id in a trace
  double ticks_per_second_ = 1e6;
};

}  // namespace sonde::prof
