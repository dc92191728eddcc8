#pragma once

// Tables of a source's metrics by call site. They need no other data, so they also work on hpcrun's MEMLEAK
// and IO.

#include "viewer-cli/views/site_table.hpp"

namespace sonde::viewer {

struct Measure {
  std::string_view metric, key, heading;
};

// A table of the sites that have most of one measure.
struct Section {
  std::string_view title;
  std::vector<std::size_t> columns;  // the first orders it
};

struct Source {
  std::string_view event;
  std::vector<Measure> measures;
  std::vector<Section> sections;
};

bool has_any(const Experiment& experiment, const Source& source);
void report_source_sites(const Analysis& analysis, const Source& source, const ViewOptions& options,
                         Report& report);
// Only the table for programs, of sites that have the source's measures.
void publish_source_sites(const CallTree& tree, const Source& source, std::vector<SiteCosts> sites,
                          std::size_t most, Report& report);

}  // namespace sonde::viewer
