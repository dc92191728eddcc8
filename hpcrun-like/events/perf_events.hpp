// Linux perf events, by perf's names and by libpfm4's.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sonde::events {

struct UsualEvent {
  const char* name;
  const char* other_name;  // may be empty
  std::uint32_t type;
  std::uint64_t config;
  const char* summary;
};

std::span<const UsualEvent> usual_events();

struct NativeEvent {
  std::string name;
  std::string summary;
};

// libpfm4's events for the PMUs that are present. Empty in a build without it.
std::vector<NativeEvent> native_events();

// It belongs to no thread, but to a memory controller, say, or a whole package. Only PAPI can read it.
bool is_uncore(const std::string& name);

// What to count, with a rate only if the name gives one, as libpfm4's `:period=` does. None if the name is
// unknown or uncore.
std::optional<perf_event_attr> encode_perf_event(const std::string& name);

// Such an event happens inside the kernel, where an overflow would interrupt the program's calls.
bool happens_in_kernel(const perf_event_attr& event);

// 0 if the event can be opened as the runtime would open it, or the error number.
int perf_error(const perf_event_attr& event);

// The cause and the remedy if the event cannot even be counted here, or empty.
std::string perf_obstacle(perf_event_attr event);

// How often the event happens in a second of plain computing.
double events_per_second(perf_event_attr event);

}  // namespace sonde::events
