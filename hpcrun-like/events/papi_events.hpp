// What PAPI knows of events.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sonde::events {

struct PapiEvent {
  std::string name;
  std::string summary;
  // The one CPU counter that it stands for, by libpfm4's name. Empty if it is derived from several, or
  // belongs to another component: such an event cannot overflow.
  std::string counter;
  std::string obstacle;  // the cause and the remedy if it cannot be counted here
  bool counts_for_node = false;
};

// The cause and the remedy if PAPI cannot be used at all, or empty.
std::string papi_obstacle();

std::optional<PapiEvent> find_papi_event(const std::string& name);

// The cause if PAPI cannot start counting the event, or empty.
std::string papi_reading_obstacle(const std::string& name);

// All presets, and the native events of components other than the CPU.
std::vector<PapiEvent> papi_events();

}  // namespace sonde::events
