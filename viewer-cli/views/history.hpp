#pragma once

// Activity and what the processes used, against time: a line of columns for each.

#include "viewer-cli/model/history.hpp"
#include "viewer-cli/report/report.hpp"

namespace sonde::viewer {

inline constexpr int history_label_width = 10;

struct HistoryLine {
  std::string_view label;
  Line columns;
  std::string scale;  // what a full column stands for, if that is not all of the time
};

// The activities that take a fair part of the stretch.
std::vector<HistoryLine> activity_lines(const History& history, Stretch stretch, int cells);
// Of a mean process: its memory and, with `has_all`, its CPU use and traffic.
std::vector<HistoryLine> usage_lines(const History& history, Stretch stretch, int cells, bool has_all);

// The tables `activity` and `usage`.
void publish_activity(const History& history, Report& report);
void publish_usage(const History& history, Report& report);

// For the summary: the strip, and where start-up ends.
void report_history(const Analysis& analysis, Report& report);

}  // namespace sonde::viewer
