#pragma once

#include "viewer-cli/topics/openmp/model.hpp"
#include "viewer-cli/topics/topics.hpp"

namespace sonde::viewer {

WriteView report_openmp;
Find find_openmp_imbalance;
void report_openmp_efficiency(const Analysis& analysis, Report& report);

}  // namespace sonde::viewer
