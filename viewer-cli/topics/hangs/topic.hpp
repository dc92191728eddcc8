#pragma once

// A job that hangs or has died: where its threads are, who waits for whom for ever, and who went first.

#include "viewer-cli/topics/topics.hpp"

namespace sonde::viewer {

// Whether any process still runs, was killed or has failed.
bool is_cut_short(const Experiment& experiment);
bool is_deadlocked(const Analysis& analysis);
// Ranks have long waited, and neither a deadlock nor a late rank is seen.
bool has_unexplained_waits(const Analysis& analysis);
bool is_deadlock(const Finding& finding);
WriteView report_now;
std::vector<std::string> hang_warnings(const Analysis& analysis);

// It follows the ranking, and drops the savings that may be made of the hang.
void put_deadlocks_first(const Analysis& analysis, std::vector<Finding>& findings);

// "SIGSEGV", or "signal 40".
std::string signal_name(std::int64_t number);

}  // namespace sonde::viewer
