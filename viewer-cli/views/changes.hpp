#pragma once

#include "viewer-cli/model/analysis.hpp"
#include "viewer-cli/text/data.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

// The summary of a comparison.
void print_changes(const Analysis& analysis, const ViewOptions& options, Page& page);
void write_changes(const Analysis& analysis, const ViewOptions& options, DataWriter& data);

// What makes the two runs hard to compare, in sentences.
std::vector<std::string> comparison_warnings(const Comparison& comparison);

}  // namespace sonde::viewer
