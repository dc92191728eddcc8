#pragma once

// What the system does to a job: cores that are shared, page faults, the allocator, and locks that threads
// wait for.

#include "viewer-cli/topics/topics.hpp"

namespace sonde::viewer {

bool has_system_data(const Experiment& experiment);
WriteView report_system;
Find find_shared_cores, find_page_faults, find_allocation, find_lock_contention;

}  // namespace sonde::viewer
