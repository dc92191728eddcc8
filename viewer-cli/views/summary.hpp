#pragma once

#include <vector>

#include "viewer-cli/findings/findings.hpp"
#include "viewer-cli/text/data.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

// On the screen, a line that names code leads to it.
struct LinkedLine {
  Line line;
  SiteId target = SiteId::root;
};
using LinkedLines = std::vector<LinkedLine>;

void append(LinkedLines& lines, const Lines& more, SiteId target = SiteId::root);

// Everything that has to be read rank by rank is left out unless `complete`, which is quick on any database.
LinkedLines summary_lines(const Analysis& analysis, const ViewOptions& options, int width,
                          bool complete = true);

void print_summary(const Analysis& analysis, const ViewOptions& options, Page& page);
void write_summary(const Analysis& analysis, const ViewOptions& options, DataWriter& data);

void print_findings(const Analysis& analysis, const ViewOptions& options, Page& page);
void write_findings(const Analysis& analysis, const ViewOptions& options, DataWriter& data);

}  // namespace sonde::viewer
