#include "hpcrun-like/runtime/barriers.hpp"

#include <array>
#include <utility>

#include "common/schema/openmp.hpp"
#include "hpcrun-like/base/quick_clock.hpp"
#include "hpcrun-like/base/word_map.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/handler/thread_states.hpp"
#include "hpcrun-like/runtime/libraries.hpp"
#include "hpcrun-like/runtime/relocated_data.hpp"
#include "hpcrun-like/runtime/relocations.hpp"
#include "hpcrun-like/store/definitions.hpp"

namespace sonde::runtime {
namespace {

// A sample itself makes its thread this late, at most. Threads that come so close together share the path.
constexpr std::uint64_t same_time_ns = 30'000;

// How many threads came last together; 0 if some are still to come.
std::uint32_t count_last_comers(const Teamwork& work, std::uint64_t now) {
  std::uint32_t arrived = 0, last = 0;
  for_each_thread([&](const Thread& other) {
    if (other.openmp.arrived_at.load(std::memory_order_acquire) != work.next_barrier) return;
    ++arrived;
    last += other.openmp.arrived_ns.load(std::memory_order_relaxed) + same_time_ns >= now ? 1 : 0;
  });
  return arrived >= work.team_size ? last : 0;
}

void charge_critical_path(Thread& thread, std::uint64_t now) {
  static constinit std::atomic<std::uint32_t> metric = no_id;
  const std::uint32_t sharers = count_last_comers(thread.openmp.work, now);
  if (enter_runtime() == nullptr) return;
  if (sharers > 0) {
    if (metric == no_id) metric = define_metric(schema::openmp::critical_path, "OpenMP", 0);
    for (const RecentSamples::Sample& sample : thread.openmp.samples.all())
      thread.profile.charge(sample.item, metric, sample.weight_ns / sharers);
  }
  thread.openmp.samples.clear();
  leave_runtime(thread);
}

// Those that can be cancelled tell whether they were. The others' callers ignore the register.
using Barrier = std::uintptr_t (*)();

constexpr std::size_t most_barrier_functions = 48;  // of all copies of libgomp
constinit std::array<Barrier, most_barrier_functions> real_barriers{};

template <std::size_t Index>
std::uintptr_t pass_barrier() {
  // The load of the slot that led here must not be overtaken by that of the real function.
  std::atomic_thread_fence(std::memory_order_acquire);
  Thread* thread = this_thread;
  if (thread != nullptr) arrive_at_barrier(*thread);
  const std::uintptr_t result = real_barriers[Index]();
  if (thread != nullptr) leave_barrier(*thread);
  return result;
}

constexpr auto watched_barriers = []<std::size_t... Index>(std::index_sequence<Index...>) {
  return std::array<Barrier, sizeof...(Index)>{&pass_barrier<Index>...};
}(std::make_index_sequence<most_barrier_functions>());

// Null if there is no room.
void* stand_in_for_barrier(void* function) {
  const auto real = reinterpret_cast<Barrier>(function);
  auto* place =
      std::ranges::find_if(real_barriers, [&](Barrier one) { return one == real || one == nullptr; });
  if (real == nullptr || place == real_barriers.end()) return nullptr;
  *place = real;
  return reinterpret_cast<void*>(watched_barriers[place - real_barriers.begin()]);
}

}  // namespace

std::uint64_t name_team(Thread& opener) {
  return combine_words(reinterpret_cast<std::uintptr_t>(&opener), ++opener.openmp.teams_named);
}

void begin_teamwork(Thread& thread, std::uint64_t team_name, std::uint32_t team_size) {
  constexpr std::uint32_t most_samples = 128;
  if (thread.openmp.samples.all().empty()) thread.openmp.samples.set_limit(most_samples);
  thread.openmp.work = {team_name, team_size, team_size > 1};
}

void arrive_at_barrier(Thread& thread) {
  static constinit thread_local QuickClock clock;
  OpenMpThread& state = thread.openmp;
  if (state.work.team_size < 2) return;
  state.work.is_working = false;
  const std::uint64_t now = clock.now_ns();
  state.arrived_ns.store(now, std::memory_order_relaxed);
  state.arrived_at.store(state.work.next_barrier, std::memory_order_release);
  if (!state.samples.all().empty()) [[unlikely]] {
    const int saved_errno = errno;
    charge_critical_path(thread, now);
    errno = saved_errno;
  }
  ++state.work.next_barrier;
}

void leave_barrier(Thread& thread) { thread.openmp.work.is_working = thread.openmp.work.team_size > 1; }

void watch_gomp_barriers(const void* code, void* runtime_handle) {
  // Two threads must not change the protection of one page at once. The second goes without.
  static constinit std::atomic_flag is_busy;
  const dl_phdr_info binary = library_at(code), sonde = library_at(&real_barriers);
  if ((dynamic_entry(binary, DT_FLAGS) & DF_TEXTREL) != 0 || is_busy.test_and_set()) return;
  find_reference(binary, [&](const Reference& reference) {
    constexpr std::string_view cancellable = "_cancel";
    std::string_view name = reference.name;
    if (name.ends_with(cancellable)) name.remove_suffix(cancellable.size());
    if (name != "GOMP_barrier" && name != "GOMP_loop_end" && name != "GOMP_sections_end") return false;
    void* bound = *reference.slot;
    if (!segment_at(sonde, bound).empty()) return false;
    // Until its first call, a slot leads back into the binary.
    if (!segment_at(binary, bound).empty()) bound = find_symbol(runtime_handle, reference.name);
    if (void* watched = stand_in_for_barrier(bound)) {
      change_relocated_data(binary, {reference.slot, 1},
                            [&] { __atomic_store_n(reference.slot, watched, __ATOMIC_RELEASE); });
    }
    return false;
  });
  is_busy.clear();
}

}  // namespace sonde::runtime
