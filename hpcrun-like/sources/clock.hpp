#pragma once

#include <csignal>
#include <string_view>

namespace sonde::runtime {

// `setting` is "KIND,PERIOD_NS,EVENT", from the launcher. KIND is `wall`, `cpu` or `fine-cpu`.
void add_clock_source(std::string_view setting);

// Whether a timer's signal comes from the clock, and not from one of the program's timers.
bool is_clock_signal(const siginfo_t& information);

}  // namespace sonde::runtime
