#pragma once

#include <string_view>

namespace sonde::runtime {

// `setting` is "TYPE,CONFIG,CONFIG1,CONFIG2,PRECISION,IS_FREQUENCY,PERIOD,KINDS,SECOND_CONFIG,METRIC,EVENT",
// from the launcher. An event with a period of 0 does not interrupt, and is read at each sample. KINDS is 0
// where all cores are alike, and otherwise the number of kinds that count it; the second has its own config.
void add_perf_source(std::string_view setting);

// Whether any of them can interrupt this thread. The launcher has tried them, but perhaps on another node.
bool can_perf_sample();

}  // namespace sonde::runtime
