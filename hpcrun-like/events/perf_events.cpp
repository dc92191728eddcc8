#include "hpcrun-like/events/perf_events.hpp"

#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <ctime>

#ifdef SONDE_WITH_LIBPFM
#include <perfmon/pfmlib.h>
#endif

#include "common/text.hpp"
#include "hpcrun-like/launcher/perf_access.hpp"

namespace sonde::events {
namespace {

constexpr std::uint32_t hardware = PERF_TYPE_HARDWARE;
constexpr std::uint32_t software = PERF_TYPE_SOFTWARE;
constexpr std::uint32_t cache = PERF_TYPE_HW_CACHE;

constexpr std::uint64_t load_misses(std::uint64_t level) {
  return level | PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16;
}

constexpr UsualEvent all_usual_events[] = {
    {"task-clock", "", software, PERF_COUNT_SW_TASK_CLOCK, "nanoseconds on a CPU"},
    {"cpu-clock", "", software, PERF_COUNT_SW_CPU_CLOCK, "the same, by the CPU's own timer"},
    {"page-faults", "faults", software, PERF_COUNT_SW_PAGE_FAULTS, "page faults"},
    {"minor-faults", "", software, PERF_COUNT_SW_PAGE_FAULTS_MIN, "page faults served from memory"},
    {"major-faults", "", software, PERF_COUNT_SW_PAGE_FAULTS_MAJ, "page faults served from a disk"},
    {"context-switches", "cs", software, PERF_COUNT_SW_CONTEXT_SWITCHES,
     "context switches, read at each sample"},
    {"cpu-migrations", "migrations", software, PERF_COUNT_SW_CPU_MIGRATIONS,
     "moves to another CPU, read at each sample"},
    {"cycles", "cpu-cycles", hardware, PERF_COUNT_HW_CPU_CYCLES, "core cycles"},
    {"instructions", "", hardware, PERF_COUNT_HW_INSTRUCTIONS, "instructions retired"},
    {"ref-cycles", "", hardware, PERF_COUNT_HW_REF_CPU_CYCLES, "cycles at the nominal frequency"},
    {"cache-references", "", hardware, PERF_COUNT_HW_CACHE_REFERENCES, "accesses to the last-level cache"},
    {"cache-misses", "", hardware, PERF_COUNT_HW_CACHE_MISSES, "misses in the last-level cache"},
    {"branches", "branch-instructions", hardware, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "branches retired"},
    {"branch-misses", "", hardware, PERF_COUNT_HW_BRANCH_MISSES, "branches mispredicted"},
    {"stalled-cycles-frontend", "", hardware, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND,
     "cycles with nothing to issue"},
    {"stalled-cycles-backend", "", hardware, PERF_COUNT_HW_STALLED_CYCLES_BACKEND,
     "cycles with nothing to retire"},
    {"L1-dcache-load-misses", "", cache, load_misses(PERF_COUNT_HW_CACHE_L1D),
     "loads that miss the first cache"},
    {"LLC-load-misses", "", cache, load_misses(PERF_COUNT_HW_CACHE_LL), "loads that miss the last cache"},
    {"dTLB-load-misses", "", cache, load_misses(PERF_COUNT_HW_CACHE_DTLB), "loads that miss the TLB"},
};

// As in "r01c2".
std::optional<perf_event_attr> encode_raw(std::string_view name) {
  if (name.size() < 3 || name[0] != 'r') return std::nullopt;
  std::uint64_t code = 0;
  const char* end = name.data() + name.size();
  const auto [parsed_to, error] = std::from_chars(name.data() + 1, end, code, 16);
  if (error != std::errc{} || parsed_to != end) return std::nullopt;
  return perf_event_attr{.type = PERF_TYPE_RAW, .config = code};
}

std::optional<perf_event_attr> encode_usual(std::string name) {
  constexpr std::string_view prefix = "perf::";
  name = lower_case(name);
  if (name.starts_with(prefix)) name.erase(0, prefix.size());
  if (name.ends_with(":u")) name.resize(name.size() - 2);
  for (const UsualEvent& event : all_usual_events) {
    if (name == lower_case(event.name) || (!name.empty() && name == event.other_name)) {
      return perf_event_attr{.type = event.type, .config = event.config};
    }
  }
  return encode_raw(name);
}

#ifdef SONDE_WITH_LIBPFM

// pfm_perf_encode_arg_t. Its header brings a second copy of the kernel's definitions.
struct Encoding {
  perf_event_attr* attributes;
  char** full_name;
  std::size_t size;
  int index;
  int cpu;
  int flags;
  int padding;
};

std::optional<perf_event_attr> encode_native(const std::string& name) {
  perf_event_attr event{.size = sizeof event};
  Encoding encoding{.attributes = &event, .size = sizeof encoding};
  if (pfm_initialize() != PFM_SUCCESS || name.find(',') != std::string::npos ||
      pfm_get_os_event_encoding(name.c_str(), PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &encoding) != PFM_SUCCESS) {
    return std::nullopt;
  }
  return event;
}

#else

std::optional<perf_event_attr> encode_native(const std::string& /*name*/) { return std::nullopt; }

#endif

double cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

Descriptor open_as_runtime_would(perf_event_attr event) {
  event.exclude_kernel = event.exclude_hv = happens_in_kernel(event) ? 0 : 1;
  event.disabled = 0;
  return launcher::open_perf_event(event);
}

}  // namespace

std::span<const UsualEvent> usual_events() { return all_usual_events; }

std::vector<NativeEvent> native_events() {
  std::vector<NativeEvent> events;
#ifdef SONDE_WITH_LIBPFM
  if (pfm_initialize() != PFM_SUCCESS) return events;
  // The library may know more PMUs than its header did.
  for (int number = 0; number < 2 * PFM_PMU_MAX; ++number) {
    pfm_pmu_info_t pmu{.size = sizeof pmu};
    if (pfm_get_pmu_info(static_cast<pfm_pmu_t>(number), &pmu) != PFM_SUCCESS || pmu.is_present == 0)
      continue;
    for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index)) {
      pfm_event_info_t event{.size = sizeof event};
      if (pfm_get_event_info(index, PFM_OS_PERF_EVENT_EXT, &event) != PFM_SUCCESS) continue;
      events.push_back({std::string(pmu.name) + "::" + event.name, event.desc});
    }
  }
#endif
  return events;
}

bool is_uncore([[maybe_unused]] const std::string& name) {
#ifdef SONDE_WITH_LIBPFM
  pfm_event_info_t event{.size = sizeof event};
  pfm_pmu_info_t pmu{.size = sizeof pmu};
  // What follows the event's own name, such as PAPI's `:cpu=0`, does not matter.
  const std::size_t own_name = name.find("::") != std::string::npos ? name.find("::") + 2 : 0;
  const std::string bare = name.substr(0, name.find(':', own_name));
  return pfm_initialize() == PFM_SUCCESS &&
         pfm_get_event_info(pfm_find_event(bare.c_str()), PFM_OS_NONE, &event) == PFM_SUCCESS &&
         pfm_get_pmu_info(event.pmu, &pmu) == PFM_SUCCESS && pmu.type == PFM_PMU_TYPE_UNCORE;
#else
  return false;
#endif
}

std::optional<perf_event_attr> encode_perf_event(const std::string& name) {
  constexpr unsigned highest_precision = 3;
  const std::size_t colon = name.rfind(':');
  const std::string last = colon != std::string::npos ? name.substr(colon + 1) : "";
  const bool has_precision = last == "p" || last == "pp" || last == "ppp" || last == "P";
  const std::string plain = has_precision ? name.substr(0, colon) : name;
  std::optional<perf_event_attr> event = encode_usual(plain);
  if (!event && !is_uncore(plain)) event = encode_native(plain);
  if (!event || !has_precision) return event;
  event->precise_ip = last == "P" ? highest_precision : last.size();
  perf_event_attr trial = *event;
  if (trial.sample_period == 0) trial.sample_period = 1 << 30;  // only a sampling event can be precise
  while (last == "P" && trial.precise_ip > 0 && !open_as_runtime_would(trial)) --trial.precise_ip;
  event->precise_ip = trial.precise_ip;
  return event;
}

bool happens_in_kernel(const perf_event_attr& event) {
  return event.type == software &&
         (event.config == PERF_COUNT_SW_CONTEXT_SWITCHES || event.config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

int perf_error(const perf_event_attr& event) { return open_as_runtime_would(event) ? 0 : errno; }

std::string perf_obstacle(perf_event_attr event) {
  event.sample_period = event.freq = event.precise_ip = 0;
  if (open_as_runtime_would(event)) return "";
  return launcher::explain_perf_error(errno, happens_in_kernel(event));
}

double events_per_second(perf_event_attr event) {
  constexpr double trial_seconds = 300e-6;
  event.sample_period = event.freq = event.precise_ip = 0;
  const double start = cpu_seconds();
  const Descriptor counter = open_as_runtime_would(event);
  for (const double end = cpu_seconds() + trial_seconds; cpu_seconds() < end;) {
    for (int i = 0; i < 10'000; ++i) asm volatile("");
  }
  std::uint64_t count = 0;
  // A fault or two of this very trial say nothing of the rate.
  constexpr std::uint64_t fewest_telling = 100;
  if (read(counter.get(), &count, sizeof count) != sizeof count || count < fewest_telling) return 0;
  return static_cast<double>(count) / (cpu_seconds() - start);
}

}  // namespace sonde::events
