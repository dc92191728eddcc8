#pragma once

#include "viewer-cli/findings/findings.hpp"
#include "viewer-cli/text/data.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

// Leaves out all that has to be read rank by rank, so it is quick on any database.
void print_first_summary(const Analysis& analysis, const ViewOptions& options, Page& page);

void print_summary(const Analysis& analysis, const ViewOptions& options, Page& page);
void write_summary(const Analysis& analysis, const ViewOptions& options, DataWriter& data);

void print_findings(const Analysis& analysis, const ViewOptions& options, Page& page);
void write_findings(const Analysis& analysis, const ViewOptions& options, DataWriter& data);

}  // namespace sonde::viewer
