#pragma once

#include "viewer-cli/model/analysis.hpp"
#include "viewer-cli/text/data.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

// Every process of the chosen ranks: how long it ran, what it used and how it ended.
void print_processes(const Analysis& analysis, const ViewOptions& options, Page& page);
void write_processes(const Analysis& analysis, const ViewOptions& options, DataWriter& data);

}  // namespace sonde::viewer
