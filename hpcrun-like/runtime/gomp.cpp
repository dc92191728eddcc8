// GCC's libgomp, which has no tool interface. The functions that start a team are intercepted, and the team
// runs the region's body through a function of Sonde's.
#include <array>
#include <cerrno>

#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/runtime/gomp_binding.hpp"
#include "hpcrun-like/runtime/next.hpp"
#include "hpcrun-like/runtime/teams.hpp"

namespace sonde::runtime {
namespace {

using Word = std::uintptr_t;
using Body = void (*)(void*);
using Start = Word (*)(Body, void*, Word, Word, Word, Word, Word, Word);
using unwind::Address;

constexpr std::size_t reductions_index = 0;

Address function_at(Thread& thread, Address code) {
  thread.path.size = 0;
  thread.unwinder.append(code, 0, unwind::Origin::interrupted, thread.path);
  return thread.path.size > 0 ? thread.path.frames[0].function : 0;
}

// libgomp is usually stripped, and its waiting functions end by jumping to others, so a stack holds only the
// last of them. This follows such jumps. A mistake would cost only a sample's label.
void add_with_successors(Thread& thread, Address function, OpenMpState state, int depth) {
  constexpr std::uint8_t jump = 0xe9;
  constexpr std::size_t jump_size = 5;
  add_waiting_function(static_cast<std::uint32_t>(function), state);
  std::uint8_t code[192];
  if (depth == 0 || !thread.finder.copy(function, code, sizeof code)) return;
  for (std::size_t offset = 0; offset + jump_size <= sizeof code; ++offset) {
    if (code[offset] != jump) continue;
    if (function_at(thread, function + offset) != static_cast<std::uint32_t>(function)) return;
    std::int32_t distance = 0;
    __builtin_memcpy(&distance, code + offset + 1, sizeof distance);
    const Address target = function + offset + jump_size + distance;
    if (distance > -(1 << 20) && distance < 1 << 20 &&
        function_at(thread, target) == static_cast<std::uint32_t>(target))
      add_with_successors(thread, target, state, depth - 1);
  }
}

[[gnu::noinline]] void adopt(GompLibrary& library) {
  using enum OpenMpState;
  constexpr std::pair<const char*, OpenMpState> waits[] = {
      {"GOMP_barrier", barrier},           {"GOMP_barrier_cancel", barrier},
      {"GOMP_taskwait", task_wait},        {"GOMP_taskgroup_end", task_wait},
      {"GOMP_taskwait_depend", task_wait}, {"GOMP_critical_start", lock_wait},
      {"GOMP_ordered_start", lock_wait},   {"omp_set_nest_lock", lock_wait}};
  Thread* thread = enter_runtime();
  if (thread == nullptr) return;
  if (adopt_openmp_runtime(*thread, reinterpret_cast<const void*>(library.team_size))) {
    for (const auto& [name, state] : waits) {
      if (const void* function = find_symbol(library.handle, name))
        add_with_successors(*thread, reinterpret_cast<Address>(function), state, 2);
    }
  }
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
  if (thread == nullptr || thread == region.opener) {
    if (thread != nullptr && region.library->team_size != nullptr)
      note_team_size(region.team.largest_size, region.library->team_size());
    return region.body(region.data);
  }
  join_team(*thread, region.team.opening);
  thread->openmp.is_in_body = true;
  region.body(region.data);
  thread->openmp.is_in_body = false;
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
  return reinterpret_cast<Start>(next)(body, data, rest[0], rest[1], rest[2], rest[3], rest[4], rest[5]);
}

}  // namespace

#define STARTS_TEAM(index, name)                                                                  \
  SONDE_EXPORT Word name(Body body, void* data, Word c, Word d, Word e, Word f, Word g, Word h) { \
    static_assert((index) < GompLibrary::most_functions);                                         \
    return start_team(index, #name, body, data, {c, d, e, f, g, h});                              \
  }

STARTS_TEAM(reductions_index, GOMP_parallel_reductions)
STARTS_TEAM(1, GOMP_parallel)
STARTS_TEAM(2, GOMP_parallel_sections)
STARTS_TEAM(3, GOMP_parallel_loop_static)
STARTS_TEAM(4, GOMP_parallel_loop_dynamic)
STARTS_TEAM(5, GOMP_parallel_loop_guided)
STARTS_TEAM(6, GOMP_parallel_loop_runtime)
STARTS_TEAM(7, GOMP_parallel_loop_nonmonotonic_dynamic)
STARTS_TEAM(8, GOMP_parallel_loop_nonmonotonic_guided)
STARTS_TEAM(9, GOMP_parallel_loop_nonmonotonic_runtime)
STARTS_TEAM(10, GOMP_parallel_loop_maybe_nonmonotonic_runtime)

}  // namespace sonde::runtime
