#pragma once

// The top-down, bottom-up and flat views as reports: the rows that the options choose, as text or as data.

#include "viewer-cli/text/data.hpp"
#include "viewer-cli/views/outline.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

void print_outline(const Analysis& analysis, Shape shape, const ViewOptions& options, Page& page);
void write_outline(const Analysis& analysis, Shape shape, const ViewOptions& options, DataWriter& data);

}  // namespace sonde::viewer
