#include "hpcrun-like/runtime/threads.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <threads.h>

#include <climits>
#include <memory>
#include <utility>

#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/handler/wait.hpp"
#include "hpcrun-like/runtime/lifetime.hpp"
#include "hpcrun-like/runtime/next.hpp"
#include "hpcrun-like/runtime/settings.hpp"
#include "hpcrun-like/runtime/signals.hpp"

namespace sonde::runtime {
namespace {

using measurement::Entry;
using measurement::page_size;
using Routine = void* (*)(void*);

// The program's own handlers run on it too, if they ask for an alternate stack and have set none.
constexpr std::size_t signal_stack_size = 256 << 10;

std::atomic<Thread*> first_thread = nullptr;
std::atomic<std::uint32_t> profile_count = 0;
std::atomic<std::uint32_t> thread_count = 0;
pthread_key_t exit_key;
bool reuses_states = true;

template <class Visit>
void for_each_thread(Visit visit) {
  for (Thread* thread = first_thread; thread != nullptr; thread = thread->next) visit(*thread);
}

void reset_profile(Thread& thread) {
  thread.profile.reset(next_profile_id(), {.number = thread_count++});
  thread.regions.forget_items();
  thread.openmp.parent = {};
  thread.known_paths.forget();
  thread.wait.item = Item::lost;
  thread.traced_until_ns = 0;
}

Thread* make_state() {
  constexpr std::size_t size = page_size + signal_stack_size + round_up(sizeof(Thread), page_size);
  auto* memory = static_cast<char*>(map_memory(size));
  if (memory == nullptr) return nullptr;
  system_call(SYS_mprotect, memory, page_size, PROT_NONE);
  auto* thread = reinterpret_cast<Thread*>(memory + page_size + signal_stack_size);
  thread->signal_stack = {memory + page_size, 0, signal_stack_size};
  thread->in_use = true;
  std::construct_at(&thread->finder);
  reset_profile(*thread);
  for (std::atomic<Thread*>* link = &first_thread;;) {
    Thread* occupant = nullptr;
    if (link->compare_exchange_strong(occupant, thread)) return thread;
    link = &occupant->next;
  }
}

Thread* acquire_state() {
  for (Thread* thread = first_thread; thread != nullptr && reuses_states; thread = thread->next) {
    if (!thread->in_use && !thread->in_use.exchange(true)) return thread;
  }
  return make_state();
}

void start_sources(Thread& thread) {
  if (std::exchange(thread.is_sampled, true)) return;
  for (Slot* slot = thread.slots; Source * source : sources()) source->start(*slot++);
}

void stop_sources(Thread& thread) {
  if (!std::exchange(thread.is_sampled, false)) return;
  const std::uint64_t now = now_ns();
  close_wait(thread, now);
  for (Slot* slot = thread.slots; Source * source : sources()) source->stop(*slot++);
  trace_idleness(thread, now);
}

// Keeps totals whole: what accrued after a thread's last sample has no call path, but it has an amount.
void record_remainder(Thread& from, Thread& into) {
  from.charges.clear();
  for (Slot* slot = from.slots; Source * source : sources()) source->take_remainder(*slot++, from.charges);
  if (from.charges.all().empty()) return;
  const Item entry =
      into.profile.child(Item::root, measurement::NodeKind::entry, static_cast<std::uint32_t>(from.entry));
  const Item item = into.profile.placeholder(entry, measurement::Placeholder::unsampled);
  for (const Charge& charge : from.charges.all()) into.profile.charge(item, charge.metric, charge.amount);
}

bool has_samples(Thread& thread) { return thread.profile.counters().samples > 0; }

// Visits the threads that are not in the middle of a sample, which wait meanwhile.
template <class Visit>
void for_each_idle_thread(Visit visit) {
  for_each_thread([&](Thread& thread) {
    if (!try_hold(thread, Holder::another)) return;
    visit(thread);
    let_go(thread);
  });
}

// Threads too short for a sample would each add a nearly empty profile, so another's takes their time.
void record_all_remainders() {
  Thread* collector = nullptr;
  for_each_idle_thread([&](Thread& thread) {
    close_wait(thread, now_ns());
    if (!has_samples(thread)) return;
    record_remainder(thread, thread);
    if (collector == nullptr || collector->entry == Entry::main_thread) collector = &thread;
  });
  if (collector == nullptr || !try_hold(*collector, Holder::another)) return;
  for_each_idle_thread([&](Thread& thread) {
    if (!has_samples(thread)) record_remainder(thread, *collector);
  });
  let_go(*collector);
}

// A thread that was cancelled inside Sonde holds its state already.
void wait_to_hold(Thread& thread) {
  while (!try_hold(thread, Holder::itself) && thread.holder != Holder::itself) system_call(SYS_sched_yield);
}

void begin_thread(Thread& thread, Entry entry, unwind::Range stack) {
  wait_to_hold(thread);
  thread.entry = entry;
  thread.stack = stack;
  thread.exit_rounds = 0;
  thread.deferred = false;
  thread.wait.phase = WaitPhase::none;
  thread.regions.clear();
  thread.openmp.forget_teams();
  thread.known_paths.forget();
  thread.finder.attach(static_cast<int>(system_call(SYS_gettid)));
  thread.unwinder.attach(thread.finder, configuration.unwinding, stack);
  ++thread.profile.counters().threads;
  pthread_setspecific(exit_key, &thread);
  this_thread = &thread;
  adopt_signal_state(thread);
  start_sources(thread);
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
  release_signal_stack(thread);
  this_thread = nullptr;
  let_go(thread);
  thread.in_use = thread.entry == Entry::main_thread;
}

[[gnu::noinline]] void* run_thread(void* state) {
  auto& thread = *static_cast<Thread*>(state);
  // The C library keeps a thread's descriptor at the top of its stack. Asking it for the bounds allocates.
  const unwind::Address top = pthread_self();
  begin_thread(thread, Entry::application_thread, {top + page_size - thread.stack_size, top});
  void* result = thread.routine(thread.argument);
  asm volatile("");  // keeps the call from becoming a jump
  return result;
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
  Thread* thread = is_measuring() && !is_inside_sonde() ? acquire_state() : nullptr;
  if (thread == nullptr) return create(routine, argument);
  thread->routine = routine;
  thread->argument = argument;
  thread->stack_size = stack_size_for(attributes);
  thread->signals = {.blocked = this_thread != nullptr && this_thread->signals.blocked};
  const int result = create(&run_thread, thread);
  if (result != 0) thread->in_use = false;
  return result;
}

}  // namespace

unwind::Address thread_root() { return reinterpret_cast<unwind::Address>(&run_thread); }

std::uint32_t next_profile_id() { return ++profile_count; }

void begin_main_thread(unwind::Address stack_end) {
  constexpr rlim_t largest = rlim_t{4} << 30;
  rlimit limit{};
  system_call(SYS_getrlimit, RLIMIT_STACK, &limit);
  reuses_states = number_setting("separate_threads") == 0;
  pthread_key_create(&exit_key, &end_thread);
  if (Thread* thread = make_state()) {
    begin_thread(*thread, Entry::main_thread, {stack_end - std::min(limit.rlim_cur, largest), stack_end});
  }
}

void forget_profiles() {
  thread_count = 0;
  if (this_thread != nullptr) reset_profile(*this_thread);
  for_each_thread([](Thread& thread) {
    if (&thread != this_thread) reset_profile(thread);
  });
  if (this_thread != nullptr) this_thread->profile.counters().threads = 1;
}

void restart_as_main_thread() {
  for_each_thread([](Thread& thread) {
    std::ranges::fill(thread.slots, Slot{});  // timers and perf events are not inherited
    thread.is_sampled = false;
    thread.wait.phase = WaitPhase::none;
    thread.in_use = &thread == this_thread;
    let_go(thread);
  });
  if (this_thread == nullptr) return;
  this_thread->entry = Entry::main_thread;
  this_thread->signals.pending = false;
  this_thread->finder.attach(process.pid);
  start_sources(*this_thread);
}

bool is_only_thread() {
  bool alone = true;
  for_each_thread([&](Thread& thread) { alone = alone && (&thread == this_thread || !thread.in_use); });
  return alone;
}

void stop_for_process_end() {
  // A signal handler may be ending the process while this thread is in Sonde. Its tree is then left alone.
  if (Thread* thread = enter_runtime()) {
    stop_sources(*thread);
    leave_runtime(*thread);
  }
  record_all_remainders();
}

void restart_after_process_end() {
  if (Thread* thread = enter_runtime()) {
    start_sources(*thread);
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
