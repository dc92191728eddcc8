#pragma once

#include <string>

namespace sonde::events {

// What can be measured here, and why the rest cannot. `with_native` adds every event of the processor's own.
std::string list_events(bool with_native);

}  // namespace sonde::events
