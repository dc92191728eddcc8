// GCC's libgomp, which has no tool interface. The functions that start a team are intercepted, and the team
// runs the region's body through a function of Sonde's.
#include <array>
#include <cerrno>
#include <utility>

#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/runtime/barriers.hpp"
#include "hpcrun-like/runtime/gomp_binding.hpp"
#include "hpcrun-like/runtime/next.hpp"
#include "hpcrun-like/runtime/teams.hpp"

namespace sonde::runtime {
namespace {

using Word = std::uintptr_t;
using Body = void (*)(void*);
using Start = Word (*)(Body, void*, Word, Word, Word, Word, Word, Word);

constexpr std::size_t reductions_index = 0;

[[gnu::noinline]] void adopt(GompLibrary& library) {
  using enum OpenMpState;
  constexpr WaitingFunction waits[] = {
      {"GOMP_barrier", barrier},           {"GOMP_barrier_cancel", barrier},
      {"GOMP_taskwait", task_wait},        {"GOMP_taskgroup_end", task_wait},
      {"GOMP_taskwait_depend", task_wait}, {"GOMP_critical_start", lock_wait},
      {"GOMP_ordered_start", lock_wait},   {"omp_set_nest_lock", lock_wait},
      {"GOMP_doacross_wait", lock_wait},   {"GOMP_doacross_ull_wait", lock_wait}};
  Thread* thread = enter_runtime();
  if (thread == nullptr) return;
  adopt_openmp_runtime(*thread, reinterpret_cast<const void*>(library.team_size), waits);
  library.is_adopted = true;
  leave_runtime(*thread);
}

struct Region {
  Word reductions;  // GOMP_parallel_reductions looks for them in the first word of the data
  Body body;
  void* data;
  const Thread* opener;
  NewTeam team;
  const GompLibrary* library;
};

void run_body(void* argument) {
  const Region& region = *static_cast<const Region*>(argument);
  Thread* thread = this_thread;
  if (thread == nullptr) return region.body(region.data);
  const int team_size = region.library->team_size != nullptr ? region.library->team_size() : 0;
  const bool is_worker = thread != region.opener;
  if (is_worker) {
    join_team(*thread, region.team.opening);
    thread->openmp.is_in_body = true;
  } else {
    note_team_size(region.team.largest_size, team_size);
  }
  begin_teamwork(*thread, region.team.name, team_size);
  region.body(region.data);
  arrive_at_barrier(*thread);
  if (is_worker) thread->openmp.is_in_body = false;
}

// The library's own function of this name, or null.
void* find_start(GompLibrary& library, std::size_t index, const char* name) {
  void* start = library.functions[index].load(std::memory_order_relaxed);
  if (start == nullptr) library.functions[index] = start = find_symbol(library.handle, name);
  if (start != nullptr && !library.has_ompt && !library.is_adopted) adopt(library);
  return start;
}

// `index` numbers the intercepted function, and `rest` starts with the number of threads that is asked for.
Word start_team(std::size_t index, const char* name, Body body, void* data, const std::array<Word, 6>& rest) {
  const int saved_errno = errno;
  GompLibrary* library = gomp_library_for(reinterpret_cast<const void*>(body));
  void* next = library != nullptr ? find_start(*library, index, name) : nullptr;
  errno = saved_errno;
  if (next == nullptr) {
    body(data);  // without Sonde the program would not have loaded
    return 1;
  }

  Region region{0, body, data, this_thread, {}, library};
  if (!library->has_ompt && static_cast<unsigned>(rest[0]) != 1) {
    region.team = open_team();
    if (index == reductions_index) region.reductions = *static_cast<const Word*>(data);
    body = &run_body;
    data = &region;
  }
  Thread* thread = this_thread;
  const Teamwork outer_work = thread != nullptr ? std::exchange(thread->openmp.work, {}) : Teamwork{};
  const Word result =
      reinterpret_cast<Start>(next)(body, data, rest[0], rest[1], rest[2], rest[3], rest[4], rest[5]);
  if (thread != nullptr) thread->openmp.work = outer_work;
  return result;
}

}  // namespace

#define STARTS_TEAM(index, name, version)                                                         \
  SONDE_ONLY_AS(name, version)                                                                    \
  SONDE_EXPORT Word name(Body body, void* data, Word c, Word d, Word e, Word f, Word g, Word h) { \
    static_assert((index) < GompLibrary::most_functions);                                         \
    return start_team(index, #name, body, data, {c, d, e, f, g, h});                              \
  }

STARTS_TEAM(reductions_index, GOMP_parallel_reductions, "GOMP_5.0")
STARTS_TEAM(1, GOMP_parallel, "GOMP_4.0")
STARTS_TEAM(2, GOMP_parallel_sections, "GOMP_4.0")
STARTS_TEAM(3, GOMP_parallel_loop_static, "GOMP_4.0")
STARTS_TEAM(4, GOMP_parallel_loop_dynamic, "GOMP_4.0")
STARTS_TEAM(5, GOMP_parallel_loop_guided, "GOMP_4.0")
STARTS_TEAM(6, GOMP_parallel_loop_runtime, "GOMP_4.0")
STARTS_TEAM(7, GOMP_parallel_loop_nonmonotonic_dynamic, "GOMP_4.5")
STARTS_TEAM(8, GOMP_parallel_loop_nonmonotonic_guided, "GOMP_4.5")
STARTS_TEAM(9, GOMP_parallel_loop_nonmonotonic_runtime, "GOMP_5.0")
STARTS_TEAM(10, GOMP_parallel_loop_maybe_nonmonotonic_runtime, "GOMP_5.0")

}  // namespace sonde::runtime
