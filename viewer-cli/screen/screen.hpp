#pragma once

#include <functional>
#include <memory>

#include "viewer-cli/views/views.hpp"

namespace sonde::viewer {

// Reads a running job again; null if nothing has changed. It is called on another thread.
using Refresh = std::function<std::shared_ptr<const Experiment>()>;

bool has_screen();

// Shows the viewer until the user quits. `refresh` may be empty. Threads may still be at work afterwards.
void run_screen(std::shared_ptr<const Analysis> analysis, std::span<const View> tabs, const View& first,
                const Terminal& terminal, const Refresh& refresh);

}  // namespace sonde::viewer
