#pragma once

// What the views of call sites share.

#include "viewer-cli/model/call_sites.hpp"
#include "viewer-cli/text/data.hpp"
#include "viewer-cli/text/table.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

// These are blank for 0.
Line cell(double value, Unit unit);
Line count_cell(double count);

Line site_cell(const CallTree& tree, const CallSite& site);

void add_table(Page& page, const TextTable& table, std::size_t left_out = 0);

// Add `function`, `file` and `line`.
std::vector<std::string> with_site_columns(std::vector<std::string> columns);
std::vector<Value> with_site(std::vector<Value> values, const CallTree& tree, const CallSite& site);

}  // namespace sonde::viewer
