#pragma once

// The report of `sonde scaling`.

#include <string>
#include <vector>

#include "viewer-cli/model/run_size.hpp"
#include "viewer-cli/report/report.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

struct ScaledRun {
  const Analysis* analysis = nullptr;
  std::string path;
  RunSize size;
  double units = 0;  // what the run has more of than the others
  double elapsed = 0;
};

struct ScalingStudy {
  std::vector<ScaledRun> runs;  // the smallest first, which the others are measured against
  std::string_view noun;        // of the units: "rank", "thread", or empty if the user gave them
  Scaling scaling = Scaling::strong;
  std::vector<std::string> warnings;
};

void report_scaling(const ScalingStudy& study, const ViewOptions& options, Report& report);

}  // namespace sonde::viewer
