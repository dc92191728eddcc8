#include "hpcrun-like/events/papi_events.hpp"

#include <cstring>

#include "common/silence.hpp"
#include "hpcrun-like/events/papi_components.hpp"
#include "hpcrun-like/plugins/papi_library.hpp"

namespace sonde::events {
namespace {

constexpr int cpu_component = 0;

std::string start_papi() {
  papi_handle = open_papi(0);
  if (papi_handle == nullptr)
    return "the PAPI library is not found; install it, or add it to LD_LIBRARY_PATH";
  if (PAPI(library_init)(papi_version) == papi_version) return "";
  return "the PAPI library is not the version that Sonde was built with; build Sonde again";
}

std::string component_obstacle(int number) {
  const PAPI_component_info_t* component = PAPI(get_component_info)(number);
  if (component == nullptr || component->disabled == 0) return "";
  return std::string("PAPI's ") + component->name + " component is off (" + component->disabled_reason +
         "); a newer PAPI may know this machine";
}

PapiEvent describe(int code) {
  PAPI_event_info_t information{};
  PAPI(get_event_info)(code, &information);
  const bool is_preset = (code & PAPI_PRESET_MASK) != 0;
  PapiEvent event{information.symbol, information.long_descr};
  if (is_preset && information.count == 0) {
    event.obstacle = component_obstacle(cpu_component);
    if (event.obstacle.empty()) event.obstacle = "this processor has no counter for it; choose another event";
  } else if (is_preset && information.count == 1 && std::strcmp(information.derived, "NOT_DERIVED") == 0) {
    event.counter = information.name[0];
  } else if (!is_preset && PAPI(get_event_component)(code) == cpu_component) {
    event.counter = event.name;
  } else if (const auto* component =
                 is_preset ? nullptr : PAPI(get_component_info)(PAPI(get_event_component)(code))) {
    event.counts_for_node = counts_for_node(component->name);
    const bool is_integer =
        information.data_type == PAPI_DATATYPE_INT64 || information.data_type == PAPI_DATATYPE_UINT64;
    if (!is_integer || information.value_type != PAPI_VALUETYPE_RUNNING_SUM ||
        is_gauge(component->name, event.name))
      event.obstacle =
          "it is a level or a constant, and only counts that add up can be charged to call paths";
  }
  return event;
}

void add_events(int first_code, int component, std::vector<PapiEvent>& events) {
  int code = first_code;
  for (int step = PAPI_ENUM_FIRST; PAPI(enum_cmp_event)(&code, step, component) == PAPI_OK;
       step = PAPI_ENUM_EVENTS) {
    events.push_back(describe(code));
  }
}

}  // namespace

std::string papi_obstacle() {
  static const std::string obstacle = start_papi();
  return obstacle;
}

std::optional<PapiEvent> find_papi_event(const std::string& name) {
  const Silence silence;  // the search starts vendors' libraries, and ROCm's complains of a missing GPU
  int code = 0;
  if (!papi_obstacle().empty() || PAPI(event_name_to_code)(name.c_str(), &code) != PAPI_OK)
    return std::nullopt;
  return describe(code);
}

std::string papi_reading_obstacle(const std::string& name) {
  if (!papi_obstacle().empty()) return papi_obstacle();
  int set = PAPI_NULL;
  int result = PAPI(create_eventset)(&set);
  if (result == PAPI_OK) result = PAPI(add_named_event)(set, name.c_str());
  if (result == PAPI_OK) result = PAPI(start)(set);
  if (result == PAPI_OK) PAPI(stop)(set, nullptr);
  PAPI(cleanup_eventset)(set);
  PAPI(destroy_eventset)(&set);
  if (result == PAPI_OK) return "";
  const std::string cause = component_obstacle(cpu_component);
  return !cause.empty() ? cause : std::string("PAPI cannot count it here (") + PAPI(strerror)(result) + ")";
}

std::vector<PapiEvent> papi_events() {
  const Silence silence;
  std::vector<PapiEvent> events;
  if (!papi_obstacle().empty()) return events;
  for (int preset = 0; preset < PAPI_MAX_PRESET_EVENTS; ++preset) {
    PapiEvent event = describe(PAPI_PRESET_MASK | preset);
    if (!event.name.empty()) events.push_back(std::move(event));
  }
  for (int component = cpu_component + 1; component < PAPI(num_components)(); ++component) {
    if (component_obstacle(component).empty()) add_events(PAPI_NATIVE_MASK, component, events);
  }
  return events;
}

}  // namespace sonde::events
