// From the events that were asked for to the runtime's settings and plug-ins.
#pragma once

#include <span>

#include "hpcrun-like/launcher/event.hpp"
#include "hpcrun-like/launcher/options.hpp"
#include "hpcrun-like/launcher/plan.hpp"

namespace sonde::launcher {

// An event with a name of Sonde's own. Any other is a counter of perf's or PAPI's.
struct NamedSource {
  const char* name;  // in any case; options may follow it after a comma
  const char* summary;
  void (*add)(const Event& event, const Options& options, Plan& plan);
  std::string (*obstacle)() = nullptr;  // the cause and the remedy if it cannot work here, or empty
};

std::span<const NamedSource> named_sources();

// Null for a counter.
const NamedSource* find_source(const Event& event);

void plan_events(const Options& options, Plan& plan);

// Thrown when another program has already said what is wrong.
struct AlreadyReported {};

}  // namespace sonde::launcher
