#pragma once

#include <string_view>

namespace sonde::runtime {

// `setting` is "TYPE,CONFIG,CONFIG1,CONFIG2,PRECISION,IS_FREQUENCY,PERIOD,METRIC,EVENT", from the launcher.
// An event with a period of 0 does not interrupt, and is read at each sample.
void add_perf_source(std::string_view setting);

}  // namespace sonde::runtime
