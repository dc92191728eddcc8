#pragma once

#include "hpcrun-like/runtime/plugin_api.hpp"

namespace sonde::runtime {

// Loads those that the launcher has named, unless they are preloaded, and starts them.
void start_plugins();

void notify_plugins(void (*SondeHooks::*hook)());

}  // namespace sonde::runtime
