#pragma once

// The finders that need no topic's data. A new one is a file in this folder and a row here. A topic's finders
// are in its row of topics/topics.cpp.

#include <array>

#include "viewer-cli/findings/evidence.hpp"

namespace sonde::viewer {

Find find_slow_code;
Find find_slowdown, find_memory_growth;
Find find_hot_code, find_blocking, find_imbalance, find_idle_threads;
Find find_handovers, find_python_costs, find_start_up;

inline constexpr std::array general_finders{
    Finder{find_slow_code},    Finder{find_hot_code},
    Finder{find_blocking},     Finder{find_imbalance},
    Finder{find_idle_threads}, Finder{find_handovers},
    Finder{find_python_costs}, Finder{find_start_up},
    Finder{find_slowdown},     Finder{find_memory_growth, false},
};

// No saving matters to a job that runs out of memory. This follows the ranking.
void put_kill_first(std::vector<Finding>& findings);

// Moves the findings of hot code in a library to the user's line that leads there. Causes absorb them by
// their own places, so it follows the ranking.
void lead_back_to_own_lines(const Evidence& evidence, std::vector<Finding>& findings);

}  // namespace sonde::viewer
