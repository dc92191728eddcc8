#pragma once

#include <string>

namespace sonde::events {

enum class Detail {
  names,  // of the usual events that can be measured, one a line
  usual,
  with_native,  // every event of the processor's own too
};

// What can be measured here, and why the rest cannot.
std::string list_events(Detail detail);

}  // namespace sonde::events
