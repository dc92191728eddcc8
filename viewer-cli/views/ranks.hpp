#pragma once

// How the cost of one context is spread over ranks, threads or nodes.

#include <string>
#include <vector>

#include "viewer-cli/model/spread.hpp"
#include "viewer-cli/report/report.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

class Distribution {
 public:
  // Ranks that spin in MPI all take the same time, so a clock's cost is also shown by activity.
  struct Measure {
    std::optional<Activity> activity;  // none for the whole cost, which comes first
    Spread spread;

    std::string_view name() const { return activity ? activity_name(*activity) : "all"; }
  };

  Distribution(const Analysis& analysis, const Extent& extent, Grouping grouping);

  const std::vector<Measure>& measures() const { return measures_; }
  std::size_t size() const { return order_.size(); }
  // The plots show one measure, and the list is sorted by it unless it is `by_number`.
  std::size_t plotted() const { return plotted_; }
  void sort(std::size_t measure, bool by_number);
  std::size_t member_at(std::size_t position) const { return by_number_ ? position : order_[position]; }

  std::string label(std::size_t member) const;
  void report_statistics(Report& report) const;
  // A sorted plot and a histogram. Empty if there is only one member.
  std::vector<Plot> plots(int width) const;
  Line list_heading(int width) const;
  Line list_row(std::size_t position, int width) const;

 private:
  std::size_t listed_measures(int width) const;

  const RunFacts* run_;
  Unit unit_;
  std::vector<Measure> measures_;
  std::size_t plotted_ = 0;
  bool by_number_ = false;
  std::vector<std::size_t> order_;  // members, the largest first
  int label_width_ = 0;
};

void report_ranks(const Analysis& analysis, const ViewOptions& options, Report& report);

}  // namespace sonde::viewer
