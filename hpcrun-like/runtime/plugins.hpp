#pragma once

#include "hpcrun-like/runtime/plugin_api.hpp"

namespace sonde::runtime {

// Loads those that the launcher has named, unless they are preloaded, and starts them.
void start_plugins();

// One that has to be preloaded into this program, beyond those that always are; or null.
const char* plugin_needed_by(std::string_view program);

// In the child of a fork: they are the parent's.
void forget_plugins_records();

void notify_plugins(void (*SondeHooks::*hook)());

}  // namespace sonde::runtime
