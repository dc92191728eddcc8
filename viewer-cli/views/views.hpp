#pragma once

// The views. A new one is a row of the table in views.cpp, which makes it a view of `sonde report` and a tab
// of `sonde view`. The screen calls `print` on another thread, and shows the message of any Error that it
// throws.

#include <span>
#include <string_view>

#include "viewer-cli/model/analysis.hpp"
#include "viewer-cli/text/data.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

struct View {
  std::string_view name;
  std::string_view help;
  std::string_view main_table;  // what CSV holds unless told otherwise
  void (*print)(const Analysis&, const ViewOptions&, Page&);
  void (*write)(const Analysis&, const ViewOptions&, DataWriter&);
  // Whether a database has anything for it, and so gets its tab. Null for always.
  bool (*is_offered)(const Experiment&) = nullptr;
  bool compares = false;  // whether `sonde diff` has it too
};

std::span<const View> all_views();

// With the title, or the facts, that every view starts with.
void print_view(const View& view, const Analysis& analysis, const ViewOptions& options, Page& page);
void write_view(const View& view, const Analysis& analysis, const ViewOptions& options, DataWriter& data);

}  // namespace sonde::viewer
