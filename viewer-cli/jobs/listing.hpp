#pragma once

#include <cstddef>
#include <string_view>

#include "viewer-cli/jobs/reading.hpp"
#include "viewer-cli/report/report.hpp"

namespace sonde::viewer {

inline constexpr std::string_view job_orders = "start|size|efficiency|saving";

// What deserves a look comes first: the newest, the largest, the least efficient, or most core-hours to save.
void sort_jobs(std::vector<ListedJob>& jobs, std::string_view order);

void report_jobs(const SiteJobs& site, std::size_t most, Report& report);

}  // namespace sonde::viewer
