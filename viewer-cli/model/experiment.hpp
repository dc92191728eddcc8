#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "viewer-cli/model/call_tree.hpp"
#include "viewer-cli/model/run_facts.hpp"
#include "viewer-cli/text/numbers.hpp"

namespace sonde::viewer {

// A metric that was measured. Its values add up, over contexts and over threads.
struct Metric {
  std::string name;
  Unit unit = Unit::count;
  double total = 0;
  std::string_view event;
  bool multiplexed = false;
  std::uint64_t samples = 0;  // 0 if unknown
  double sample_weight = 0;   // what a sample stands for, on average; 0 if the metric is exact

  // Whether it tells how long the CPU threads took, in seconds or in cycles.
  bool is_clock() const;
};

struct Comparison;

// One open database, or the comparison of two. It never changes.
struct Experiment {
  std::shared_ptr<const database::Database> database;
  std::string title;
  CallTree tree;
  std::vector<Metric> metrics;
  RunFacts run;

  std::shared_ptr<const Comparison> comparison;  // has no threads, and holds its values itself

  bool is_comparison() const { return comparison != nullptr; }
  bool has_trace() const;

  std::vector<std::string> metric_names() const;
  // By its exact name.
  std::optional<std::size_t> metric_named(std::string_view name) const;
  // By its name, in any case and with or without its unit, or as `$N`. Throws Error, listing the real ones.
  std::size_t find_metric(const std::string& name) const;
  std::size_t default_metric() const;
  std::optional<std::size_t> clock_metric() const;

  // Inclusive values by context, summed over all threads or over those given.
  std::vector<double> values(std::size_t metric) const;
  std::vector<double> values(std::size_t metric, std::span<const Thread* const> threads) const;
  // Adds the inclusive value at a context to each profile's element of `sums`.
  void add_by_profile(std::size_t metric, database::ContextId context, std::span<double> sums) const;

  // The database's copy of the site's source file, or else the original. Empty if there is neither.
  std::filesystem::path source_path(const Site& site) const;
};

std::shared_ptr<const Experiment> open_experiment(const std::filesystem::path& directory);

}  // namespace sonde::viewer
