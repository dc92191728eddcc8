// What the kernel will make of a perf event. The machine is a value, so that tests can describe any
// processor.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hpcrun-like/launcher/event.hpp"

namespace sonde::events {

struct Machine {
  // The kernel lowers this by itself when interrupts take too long.
  std::uint64_t highest_frequency = UINT64_MAX;
  // Where there are two kinds of core, the types of their PMUs: the performance cores' first.
  std::vector<std::uint32_t> core_kinds;
  // Returns 0 or an error number.
  std::function<int(const perf_event_attr&)> try_open;
};

const Machine& this_machine();

// An event as the runtime opens it: once, or once for each kind of core.
struct Sampling {
  perf_event_attr event{};
  std::optional<std::uint64_t> second_config;
  bool is_for_one_kind = false;  // each counts only while the thread is on its kind of core
  std::string warning;
  std::string obstacle;  // the cause and the remedy if it cannot be opened
};

// A frequency that `is_default` gives way to the kernel's limit.
Sampling plan_sampling(const std::string& name, const perf_event_attr& event, launcher::Rate rate,
                       bool is_default, const Machine& machine);

}  // namespace sonde::events
