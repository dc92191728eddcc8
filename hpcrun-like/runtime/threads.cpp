#include "hpcrun-like/runtime/threads.hpp"

#include <link.h>
#include <pthread.h>
#include <threads.h>

#include <climits>

#include "hpcrun-like/arch/abi.hpp"
#include "hpcrun-like/arch/threads.hpp"
#include "hpcrun-like/handler/bell.hpp"
#include "hpcrun-like/handler/clock.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/handler/thread_states.hpp"
#include "hpcrun-like/runtime/lifetime.hpp"
#include "hpcrun-like/runtime/next.hpp"
#include "hpcrun-like/runtime/signals.hpp"
#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

using measurement::Entry;
using Routine = void* (*)(void*);

pthread_key_t exit_key;

// What a thread's stack size includes, and lies above its descriptor.
std::size_t bytes_above_descriptor = least_page_size;

int add_thread_local_bytes(dl_phdr_info* binary, std::size_t /*size*/, void* /*unused*/) {
  for (const ElfW(Phdr) & segment : std::span(binary->dlpi_phdr, binary->dlpi_phnum))
    bytes_above_descriptor += segment.p_type == PT_TLS ? segment.p_memsz + segment.p_align : 0;
  return 0;
}

// A new thread's CPU clock has run since it was created.
void start_sources(Thread& thread, bool is_new) {
  if (thread.is_sampled) return;
  for (Slot* slot = thread.slots; Source * source : sources()) source->start(*slot++);
  const Clocks now{now_ns(), cpu_ns()};
  ++thread.starts;
  start_clock(thread, is_new ? Clocks{now.wall_ns - now.cpu_ns, 0} : now, true);
  thread.is_sampled = true;
  ++thread_events;
  if (thread.wants_task_clock) ring_helper();
}

void stop_sources(Thread& thread) {
  if (!thread.is_sampled.exchange(false)) return;
  const std::uint64_t now = now_ns();
  if (clock_settings.is_on) read_own_clocks(thread, now);
  stop_clock(thread, now);
  for (Slot* slot = thread.slots; Source * source : sources()) source->stop(*slot++);
  trace_idleness(thread, now);
  ++thread_events;
}

// A thread that was cancelled inside Sonde holds its state already.
void wait_to_hold(Thread& thread) {
  while (!try_hold(thread, Holder::itself) && thread.holder != Holder::itself) sleep_a_moment();
}

void begin_thread(Thread& thread, Entry entry, unwind::Range stack) {
  wait_to_hold(thread);
  prepare_state(thread, entry, stack, arch::thread_pointer());
  pthread_setspecific(exit_key, &thread);
  this_thread = &thread;
  adopt_signal_state(thread);
  start_sources(thread, entry != Entry::main_thread);
  leave_runtime(thread);
}

// A key's destructor runs however the thread ends. This one waits until the program's own have run.
void end_thread(void* state) {
  auto& thread = *static_cast<Thread*>(state);
  if (++thread.exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
    pthread_setspecific(exit_key, state);
    return;
  }
  if (!is_measuring()) return;
  const AllSignalsBlocked blocked;
  wait_to_hold(thread);
  stop_sources(thread);
  thread.whereabouts.note_end();
  if (this_thread != nullptr) release_signal_stack(thread);
  this_thread = nullptr;
  let_go(thread);
  while (thread.is_looked_at) sleep_a_moment();
  thread.id = 0;
  if (thread.entry == Entry::main_thread) return;
  --known_threads;
  thread.in_use = false;
}

void be_born(Thread& thread) {
  thread.id = own_thread_id();
  ++known_threads;
  --unborn_threads;
}

[[gnu::noinline]] void* run_thread(void* state) {
  auto& thread = *static_cast<Thread*>(state);
  be_born(thread);
  // The C library keeps a thread's descriptor at the top of its stack. Asking it for the bounds allocates.
  const unwind::Address top = pthread_self();
  begin_thread(thread, Entry::application_thread, {top + bytes_above_descriptor - thread.stack_size, top});
  void* result = thread.routine(thread.argument);
  asm volatile("");  // keeps the call from becoming a jump
  return result;
}

// One that a plug-in starts is not measured. It has a state only so that the helper knows it.
void* run_sondes_thread(void* state) {
  auto& thread = *static_cast<Thread*>(state);
  be_born(thread);
  thread.exit_rounds = 0;
  thread.entry = Entry::application_thread;
  pthread_setspecific(exit_key, &thread);
  process.has_threads_of_plugins = true;
  return thread.routine(thread.argument);
}

std::size_t stack_size_for(const pthread_attr_t* attributes) {
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  std::size_t size = 0;
  pthread_attr_getstacksize(attributes != nullptr ? attributes : &defaults, &size);
  pthread_attr_destroy(&defaults);
  return size;
}

// `create` starts a thread with the given routine and argument, and returns 0 if it could.
template <class Create>
int create_thread(const pthread_attr_t* attributes, Routine routine, void* argument, Create create) {
  start_runtime();
  const std::size_t stack_size = stack_size_for(attributes);
  Thread* thread = is_measuring() ? acquire_state(stack_size) : nullptr;
  if (thread == nullptr) return create(routine, argument);
  thread->routine = routine;
  thread->argument = argument;
  thread->stack_size = stack_size;
  thread->signals = {.disguised = this_thread != nullptr ? this_thread->signals.disguised : 0};
  ++unborn_threads;
  const int result = create(is_inside_sonde() ? &run_sondes_thread : &run_thread, thread);
  if (result == 0) return 0;
  --unborn_threads;
  thread->in_use = false;
  return result;
}

}  // namespace

unwind::Address thread_root() { return reinterpret_cast<unwind::Address>(&run_thread); }

void begin_main_thread(unwind::Address stack_end) {
  constexpr rlim_t largest = rlim_t{4} << 30;
  rlimit limit{};
  system_call(SYS_getrlimit, RLIMIT_STACK, &limit);
  if (arch::has_tls_above_descriptor) dl_iterate_phdr(&add_thread_local_bytes, nullptr);
  pthread_key_create(&exit_key, &end_thread);
  if (Thread* thread = acquire_state()) {
    thread->id = process.pid;
    begin_thread(*thread, Entry::main_thread, {stack_end - std::min(limit.rlim_cur, largest), stack_end});
  }
}

void forget_other_threads() {
  forget_profiles();
  forget_timers();
  for_each_thread([](Thread& thread) {
    std::fill_n(thread.slots, sources().size(), Slot{});  // perf events are not inherited
    thread.is_sampled = thread.is_looked_at = thread.is_foreign = false;
    thread.in_use = &thread == this_thread;
    thread.id = thread.in_use ? process.pid : 0;
    thread.entry = thread.in_use ? Entry::main_thread : Entry::application_thread;
    let_go(thread);
  });
}

void restart_as_main_thread() {
  if (this_thread == nullptr) return;
  wait_to_hold(*this_thread);
  start_sources(*this_thread, false);
  let_go(*this_thread);
}

bool is_only_thread() {
  bool alone = true;
  for_each_thread([&](Thread& thread) { alone = alone && (&thread == this_thread || !thread.in_use); });
  return alone;
}

// A signal handler may be ending the process while this thread is in Sonde. Its tree is then left alone.
void stop_sampling() {
  if (Thread* thread = enter_runtime()) {
    stop_sources(*thread);
    leave_runtime(*thread);
  }
}

void restart_sampling() {
  if (Thread* thread = enter_runtime()) {
    start_sources(*thread, false);
    leave_runtime(*thread);
  }
}

}  // namespace sonde::runtime

using namespace sonde::runtime;

SONDE_EXPORT int pthread_create(pthread_t* id, const pthread_attr_t* attributes, Routine routine,
                                void* argument) noexcept {
  return create_thread(attributes, routine, argument, [&](Routine first, void* state) {
    return SONDE_NEXT(pthread_create)(id, attributes, first, state);
  });
}

// Both kinds of routine return in the same register.
SONDE_EXPORT int thrd_create(thrd_t* id, thrd_start_t routine, void* argument) {
  return create_thread(nullptr, __builtin_bit_cast(Routine, routine), argument,
                       [&](Routine first, void* state) {
                         return SONDE_NEXT(thrd_create)(id, __builtin_bit_cast(thrd_start_t, first), state);
                       });
}
