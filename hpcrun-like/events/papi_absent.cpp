// Takes the place of papi_events.cpp in a build without PAPI.
#include "hpcrun-like/events/papi_events.hpp"

namespace sonde::events {

std::string papi_obstacle() { return "this Sonde was built without PAPI; install it and build again"; }

std::optional<PapiEvent> find_papi_event(const std::string& /*name*/) { return std::nullopt; }

std::string papi_reading_obstacle(const std::string& /*name*/) { return papi_obstacle(); }

std::vector<PapiEvent> papi_events() { return {}; }

}  // namespace sonde::events
