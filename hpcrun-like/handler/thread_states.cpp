#include "hpcrun-like/handler/thread_states.hpp"

#include <sys/mman.h>

#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

std::atomic<std::uint32_t> profile_count = 0;
std::atomic<std::uint32_t> thread_count = 0;

// The program's own handlers run on it too, if they ask for an alternate stack and have set none. Alone, they
// would have had no more than the thread's stack.
std::size_t signal_stack_size_for(std::size_t stack_size) {
  const std::size_t least = std::max<std::size_t>(48 << 10, 3 * signal_frame_size);
  const std::size_t most = std::max<std::size_t>(256 << 10, least);
  return round_up(configuration.unwinder == UnwinderChoice::fast ? std::clamp(stack_size, least, most) : most,
                  kernel_page_size);
}

void reset_profile(Thread& thread) {
  thread.walker_number = thread_count++;
  thread.profile.reset(next_profile_id(), {.number = thread.walker_number});
  thread.regions.forget_items();
  thread.openmp.parent = {};
  thread.openmp.samples.clear();
  thread.known_paths.forget();
  thread.traced_until_ns = 0;
  thread.recent_samples = nullptr;
  thread.whereabouts = {};
  thread.account = {};
}

Thread* make_state(std::size_t signal_stack_size) {
  auto* memory = static_cast<char*>(map_memory(kernel_page_size + signal_stack_size + sizeof(Thread)));
  if (memory == nullptr) return nullptr;
  system_call(SYS_mprotect, memory, kernel_page_size, PROT_NONE);
  auto* thread = reinterpret_cast<Thread*>(memory + kernel_page_size + signal_stack_size);
  thread->signal_stack = {memory + kernel_page_size, 0, signal_stack_size};
  thread->in_use = true;
  reset_profile(*thread);
  for (std::atomic<Thread*>* link = &first_thread;;) {
    Thread* occupant = nullptr;
    if (link->compare_exchange_strong(occupant, thread)) return thread;
    link = &occupant->next;
  }
}

}  // namespace

Thread* acquire_state(std::size_t stack_size) {
  const std::size_t wanted = signal_stack_size_for(stack_size);
  for (Thread* thread = first_thread; thread != nullptr && configuration.merges_threads;
       thread = thread->next) {
    if (!thread->in_use && thread->signal_stack.ss_size >= wanted && !thread->in_use.exchange(true))
      return thread;
  }
  return make_state(wanted);
}

void prepare_state(Thread& thread, measurement::Entry entry, unwind::Range stack,
                   std::uintptr_t thread_pointer) {
  thread.entry = entry;
  thread.stack = stack;
  thread.thread_pointer = thread_pointer;
  thread.is_foreign = thread_pointer == 0;
  thread.exit_rounds = thread.deferred_overflows = 0;
  thread.deferred = false;
  thread.regions.clear();
  thread.openmp.forget_teams();
  thread.known_paths.forget();
  ++thread.profile.counters().threads;
}

void forget_profiles() {
  thread_count = unborn_threads = known_threads = 0;
  if (this_thread != nullptr) reset_profile(*this_thread);
  for_each_thread([](Thread& thread) {
    if (&thread != this_thread) reset_profile(thread);
  });
  if (this_thread != nullptr) this_thread->profile.counters().threads = 1;
}

std::uint32_t next_profile_id() { return ++profile_count; }

}  // namespace sonde::runtime
