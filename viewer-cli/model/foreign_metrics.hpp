// The one place where other tools' names for metrics are matched. Sonde's own are those of HPCToolkit up to
// 2025. A metric keeps its name on show, and the views go by its meaning.
#pragma once

#include <span>

#include "viewer-cli/model/experiment.hpp"

namespace sonde::viewer {

// "perf::Task-Clock" and "CPUTIME (sec)" as people type them: "task_clock" and "cputime".
std::string plain_name(std::string_view name);

// The same for a counter, without its modifiers: "cycles" for "cycles:pp". Empty if it counts only in the
// kernel.
std::string counter_name(std::string_view name);

// Sets each metric's `meaning`, from the names and totals. No two get the same. One whose role was not
// recorded, as in format 1, gets its role and unit here too.
void interpret_metrics(std::span<Metric> metrics);

}  // namespace sonde::viewer
