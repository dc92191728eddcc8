// OpenMP runtimes that have the standard's tool interface, such as LLVM's and Intel's. A runtime calls
// ompt_start_tool when it starts. The numbers and signatures here are the standard's.
#include <cstdlib>
#include <utility>

#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/handler/thread_states.hpp"
#include "hpcrun-like/runtime/barriers.hpp"
#include "hpcrun-like/runtime/libraries.hpp"
#include "hpcrun-like/runtime/lifetime.hpp"
#include "hpcrun-like/runtime/next.hpp"
#include "hpcrun-like/runtime/teams.hpp"
#include "hpcrun-like/store/notes.hpp"
#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

using Function = void (*)();

enum Callback : int {
  parallel_begin = 3,
  parallel_end = 4,
  implicit_task = 7,
  sync_region_wait = 16,
  mutex_acquire = 26,
  mutex_acquired = 27,
  nest_lock = 28
};

constexpr int scope_begin = 1;
constexpr int sync_taskwait = 5;
constexpr int sync_taskgroup = 6;

struct Tool {
  int (*initialise)(Function (*look_up)(const char*), int device, void* data);
  void (*finalise)(void* data);
  void* data;
};

// The runtime keeps a word for each region, which holds its Team.
void begin_parallel(void* /*task*/, const void* /*frame*/, Team** region, unsigned requested_size,
                    int /*flags*/, const void* /*code*/) {
  *region = nullptr;
  if (this_thread == nullptr) return;
  OpenMpThread& state = this_thread->openmp;
  const std::uint32_t depth = state.open_teams++;
  if (depth >= OpenMpThread::max_nesting) return;
  state.teams[depth].outer_work = std::exchange(state.work, {});
  if (requested_size == 1) return;
  const NewTeam opened = open_team();
  if (opened.is_runtimes_own) return;
  *region = &state.teams[depth];
  (*region)->opening = opened.opening;
  (*region)->name = opened.name;
  (*region)->largest_size = opened.largest_size;
}

// The word may be a stale one here, so the thread goes by its own count.
void end_parallel(Team** /*region*/, void* /*task*/, int /*flags*/, const void* /*code*/) {
  if (this_thread == nullptr || this_thread->openmp.open_teams == 0) return;
  OpenMpThread& state = this_thread->openmp;
  if (--state.open_teams < OpenMpThread::max_nesting) {
    std::atomic<std::uint32_t>& closings = state.teams[state.open_teams].closings;
    closings.store(closings.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    state.work = state.teams[state.open_teams].outer_work;
  }
}

void change_implicit_task(int endpoint, Team** region, void* /*task*/, unsigned size, unsigned /*index*/,
                          int /*flags*/) {
  if (this_thread == nullptr) return;
  OpenMpThread& state = this_thread->openmp;
  state.work = {};
  if (endpoint != scope_begin || region == nullptr || *region == nullptr) return;
  const Team& team = **region;
  begin_teamwork(*this_thread, team.name, size);
  if (&team >= state.teams && &team < std::end(state.teams)) return note_team_size(team.largest_size, size);
  join_team(*this_thread, team.opening);
  state.waits = 0;
  state.team = &team;
  state.closings = team.closings.load(std::memory_order_relaxed);
}

void change_wait(int kind, int endpoint, Team** /*region*/, void* /*task*/, const void* /*code*/) {
  if (this_thread == nullptr) return;
  OpenMpThread& state = this_thread->openmp;
  const OpenMpState wait =
      kind == sync_taskwait || kind == sync_taskgroup ? OpenMpState::task_wait : OpenMpState::barrier;
  state.waits =
      endpoint == scope_begin ? state.waits << 8 | static_cast<std::uint8_t>(wait) : state.waits >> 8;
  if (wait == OpenMpState::barrier)
    (endpoint == scope_begin ? arrive_at_barrier : leave_barrier)(*this_thread);
  state.awaits_lock = false;
}

// Both kinds of callback take more arguments, which do not matter.
template <bool Awaits>
void change_lock() {
  if (this_thread != nullptr) this_thread->openmp.awaits_lock = Awaits;
}

int initialise(Function (*look_up)(const char*), int /*device*/, void* /*data*/) {
  const auto set = __builtin_bit_cast(int (*)(Callback, Function), look_up("ompt_set_callback"));
  Thread* thread = set != nullptr ? enter_runtime() : nullptr;
  if (thread == nullptr) return 0;
  constexpr WaitingFunction waits[] = {{"__kmpc_doacross_wait", OpenMpState::lock_wait},
                                       {"__kmpc_omp_wait_deps", OpenMpState::task_wait},
                                       {"__kmpc_omp_taskwait_deps_51", OpenMpState::task_wait}};
  adopt_openmp_runtime(*thread, reinterpret_cast<const void*>(look_up), waits);
  leave_runtime(*thread);
  set(parallel_begin, __builtin_bit_cast(Function, &begin_parallel));
  set(parallel_end, __builtin_bit_cast(Function, &end_parallel));
  set(implicit_task, __builtin_bit_cast(Function, &change_implicit_task));
  set(sync_region_wait, __builtin_bit_cast(Function, &change_wait));
  set(mutex_acquire, &change_lock<true>);
  set(mutex_acquired, &change_lock<false>);
  set(nest_lock, &change_lock<false>);
  return 1;
}

std::atomic<bool> was_asked_for_tool = false;

// LLVM's runtime asks for a tool when it is first used. NVIDIA's does only in a program built with -mp=ompt.
[[gnu::destructor]] void note_silent_runtime() {
  if (was_asked_for_tool || !is_measuring_this_process()) return;
  bool has_threads = false;
  for_each_thread(
      [&](const Thread& thread) { has_threads |= thread.entry == measurement::Entry::application_thread; });
  if (!has_threads) return;
  const dl_phdr_info runtime = find_library([](const dl_phdr_info& library) {
    const std::string_view name = base_name(library.dlpi_name);
    return name.starts_with("libnvomp") || name.starts_with("libcraymp");
  });
  if (runtime.dlpi_name == nullptr) return;
  Text<300> note;
  note.assign(
      base_name(runtime.dlpi_name),
      " offered no tool interface, so the call paths of any OpenMP workers start at their threads. With "
      "NVIDIA's compilers, link with -mp=ompt.");
  add_note(note.view());
}

constinit Tool tool{&initialise, [](void* /*data*/) {}, nullptr};

}  // namespace
}  // namespace sonde::runtime

using namespace sonde::runtime;

// A runtime takes one tool. Any other that the user has, ThreadSanitizer's included, comes first.
SONDE_EXPORT void* ompt_start_tool(unsigned version, const char* runtime) {
  using Start = void* (*)(unsigned, const char*);
  const auto next = reinterpret_cast<Start>(find_symbol(RTLD_NEXT, "ompt_start_tool"));
  void* other = next != nullptr ? next(version, runtime) : nullptr;
  const char* listed = std::getenv("OMP_TOOL_LIBRARIES");
  was_asked_for_tool = true;
  start_runtime();
  if (!is_measuring()) return other;
  if (other == nullptr && (listed == nullptr || *listed == 0) &&
      find_symbol(RTLD_DEFAULT, "__tsan_init") == nullptr)
    return &tool;
  add_note("Another OpenMP tool is in use, so the call paths of OpenMP's workers start at their threads.");
  return other;
}
