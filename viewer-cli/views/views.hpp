#pragma once

// The views. A new one is a row of the table in views.cpp, which makes it a view of `sonde report` and a tab
// of `sonde view`. The screen calls `write` on another thread, and shows the message of any Error that it
// throws.

#include <span>
#include <string_view>

#include "viewer-cli/model/analysis.hpp"
#include "viewer-cli/report/report.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

using WriteView = void(const Analysis&, const ViewOptions&, Report&);

struct View {
  std::string_view name;
  std::string_view help;
  std::string_view main_table;  // what CSV holds unless told otherwise
  WriteView* write;
  // Whether a database has anything for it, and so gets its tab. Null for always.
  bool (*is_offered)(const Experiment&) = nullptr;
  WriteView* preview = nullptr;  // quick, for the screen to show until `write` is done
};

// Those of one run, and those of `sonde diff`.
std::span<const View> all_views();
std::span<const View> comparison_views();

// With the title and the facts that every view starts with.
void write_view(const View& view, const Analysis& analysis, const ViewOptions& options, Report& report);
void write_comparison(const View& view, const Analysis& analysis, const ViewOptions& options, Report& report);

}  // namespace sonde::viewer
