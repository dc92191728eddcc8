#pragma once

// A topic is all that the viewer knows of one source: a folder here, and a row of the table in topics.cpp.

#include <span>
#include <vector>

#include "viewer-cli/export/exports.hpp"
#include "viewer-cli/findings/evidence.hpp"
#include "viewer-cli/views/views.hpp"

namespace sonde::viewer {

struct Topic {
  View view;
  std::vector<Finder> finders;
  std::vector<Exporter> exporters;
  // What it adds to the summary, and to its warnings. Either may be null.
  void (*summarise)(const Analysis&, Report&) = nullptr;
  std::vector<std::string> (*warnings)(const Analysis&) = nullptr;
  // Corrects all finders' findings by what it knows, before they are ranked. It may be null, and needs a
  // clock.
  Find* revise = nullptr;
};

std::span<const Topic> all_topics();

}  // namespace sonde::viewer
