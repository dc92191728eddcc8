// OpenMP runtimes that have the standard's tool interface, such as LLVM's and Intel's. A runtime calls
// ompt_start_tool when it starts. The numbers and signatures here are the standard's.
#include <cstdlib>

#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/runtime/lifetime.hpp"
#include "hpcrun-like/runtime/next.hpp"
#include "hpcrun-like/runtime/teams.hpp"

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
  if (depth >= OpenMpThread::max_nesting || requested_size == 1) return;
  const NewTeam opened = open_team();
  *region = &state.teams[depth];
  (*region)->opening = opened.opening;
  (*region)->largest_size = opened.largest_size;
}

// The word may be a stale one here, so the thread goes by its own count.
void end_parallel(Team** /*region*/, void* /*task*/, int /*flags*/, const void* /*code*/) {
  if (this_thread == nullptr || this_thread->openmp.open_teams == 0) return;
  OpenMpThread& state = this_thread->openmp;
  if (--state.open_teams < OpenMpThread::max_nesting) {
    std::atomic<std::uint32_t>& closings = state.teams[state.open_teams].closings;
    closings.store(closings.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
}

void change_implicit_task(int endpoint, Team** region, void* /*task*/, unsigned size, unsigned /*index*/,
                          int /*flags*/) {
  if (endpoint != scope_begin || this_thread == nullptr || region == nullptr || *region == nullptr) return;
  OpenMpThread& state = this_thread->openmp;
  const Team& team = **region;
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
  adopt_openmp_runtime(*thread, reinterpret_cast<const void*>(look_up));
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
  start_runtime();
  if (!is_measuring()) return other;
  if (other == nullptr && (listed == nullptr || *listed == 0) &&
      find_symbol(RTLD_DEFAULT, "__tsan_init") == nullptr)
    return &tool;
  add_note("Another OpenMP tool is in use, so the call paths of OpenMP's workers start at their threads.");
  return other;
}
