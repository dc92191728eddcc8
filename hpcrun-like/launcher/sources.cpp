#include "hpcrun-like/launcher/sources.hpp"

#include <algorithm>

#include "common/installation.hpp"
#include "common/text.hpp"
#include "hpcrun-like/launcher/clocks.hpp"
#include "hpcrun-like/launcher/gpu.hpp"
#include "hpcrun-like/launcher/intercepted.hpp"

namespace sonde::launcher {
namespace {

constexpr NamedSource all_sources[] = {
    {"CPUTIME", "each thread's time on a CPU, ready and blocked, every 5000 microseconds; the default",
     add_cpu_clock},
    {"REALTIME", "the same, with wall time first in reports and traces", add_wall_clock},
    {"MPI", "calls, time and bytes of MPI, and who waits for whom; on by default for ranks", add_mpi},
    {"KOKKOS", "Kokkos's regions and kernels as frames; its allocations and deep copies", add_kokkos},
    {"MEMORY", "bytes allocated, freed, leaked and live at the peak; sampled, or MEMORY,exact", add_memory},
    {"MEMLEAK", "hpcrun's name for MEMORY", add_memory},
    {"IO", "bytes and time of each read and write, POSIX and stdio, as metrics", add_io},
    {"gpu=cuda", "CUDA kernels, copies and idleness; add ,pc for stalls or ,metrics for counters", add_cuda,
     cuda_obstacle},
    {"gpu=nvidia", "the same as gpu=cuda", add_cuda, cuda_obstacle},
    {"gpu=opencl", "OpenCL kernels, copies and idleness", add_opencl, opencl_obstacle},
};

// Counters' names take libpfm4 and PAPI, which a run that does not use them should not have to load.
void add_counters(const std::vector<std::string>& events, const Options& options, Plan& plan) {
  Command command{tool_path("sonde-events"), "--resolve", options.counter_rate, "--"};
  command.insert(command.end(), events.begin(), events.end());
  const CommandOutput output = capture_command(command);
  if (output.status != 0) throw AlreadyReported{};
  for (std::string line : split(output.text, '\n')) {
    const std::string key = line.substr(0, line.find('='));
    line.erase(0, key.size() + 1);
    if (key == "load") {
      plan.load(line);
    } else if (key == "preload") {
      plan.preload(line);
    } else if (key == "warn") {
      plan.warn(line);
    } else if (const auto setting = schema::named<Setting>(schema::setting_names, key)) {
      plan.set(*setting, line);
    }
  }
}

}  // namespace

std::span<const NamedSource> named_sources() { return all_sources; }

const NamedSource* find_source(const Event& event) {
  const std::string name = lower_case(event.name.substr(0, event.name.find(',')));
  const auto* found =
      std::ranges::find(all_sources, name, [](const NamedSource& source) { return lower_case(source.name); });
  return found != std::end(all_sources) ? found : nullptr;
}

void plan_events(const Options& options, Plan& plan) {
  if (!options.counter_rate.empty()) parse_rate(options.counter_rate, "-c " + options.counter_rate);
  std::vector<std::string> counters;
  for (const std::string& text : options.events) {
    const Event event = parse_event(text);
    if (const NamedSource* source = find_source(event)) {
      source->add(event, options, plan);
    } else {
      counters.push_back(event.text);
    }
  }
  if (!counters.empty()) add_counters(counters, options, plan);
  // Whatever takes samples gives its period. With none, the default clock is added.
  if (!plan.has(Setting::period)) add_cpu_clock(parse_event("CPUTIME"), options, plan);
  if (!plan.has(Setting::clock)) add_spare_clock(plan);
  add_default_io(options, plan);
}

}  // namespace sonde::launcher
