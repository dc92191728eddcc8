#pragma once

#include <span>
#include <string>

namespace sonde::events {

// The launcher's settings for these counters, as lines of KEY=VALUE. Throws Error for one that cannot work.
//
// A counter that can overflow is sampled through the runtime's own perf events, whichever library named it:
// those need no descriptor and no foreign code in the handler. PAPI itself reads only the others.
std::string resolve_counters(std::span<const std::string> events, const std::string& default_rate);

// The cause and the remedy if the counter cannot be measured here, or empty.
std::string counter_obstacle(const std::string& name);

}  // namespace sonde::events
