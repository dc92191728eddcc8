#pragma once

#include <atomic>
#include <csignal>

#include "hpcrun-like/handler/known_paths.hpp"
#include "hpcrun-like/handler/openmp.hpp"
#include "hpcrun-like/handler/recent_samples.hpp"
#include "hpcrun-like/handler/regions.hpp"
#include "hpcrun-like/handler/source.hpp"
#include "hpcrun-like/handler/tick_filter.hpp"
#include "hpcrun-like/handler/whereabouts.hpp"
#include "hpcrun-like/store/profile.hpp"
#include "hpcrun-like/time/account.hpp"
#include "hpcrun-like/time/stalls.hpp"

namespace sonde::runtime {

inline constexpr std::size_t max_sources = max_events;

// Who is using a thread's state: Sonde's code on that thread, or for a microsecond the helper.
enum class Holder : std::uint8_t { nobody, itself, helper };

// The program's view of what Sonde has taken over on a thread.
struct ProgramSignals {
  SignalMask disguised;  // see signal_mask.hpp
  stack_t stack;
};

// Keeps the clock's samples, and the counters', each under a fifth of a thread's time. With one limit for
// both, a busy counter would leave the clock none, and a rare overflow just after the clock's sample would be
// charged to the next one, a whole period away.
struct Pace {
  std::uint64_t& not_before_ns(Trigger::Cause cause) {
    return cause == Trigger::Cause::counter ? counters_not_before_ns : clock_not_before_ns;
  }

  std::uint64_t counters_not_before_ns;
  std::uint64_t clock_not_before_ns;
  std::uint64_t last_cost_ns;
  std::uint64_t skipped;
};

struct TickTimer {
  bool exists;
  int id;
  std::uint64_t ticked_ns;  // the kernel's figures at the last signal
  std::uint64_t kernel_ns;
  std::uint64_t uncharged_kernel_ns;
  long sleeps;
  std::uint64_t context_switches;
  StallDetector stalls;
  TickFilter filter;
  long faults;  // these two at the last tick that found a page fault
  long peak_kib;
};

// A thread's state. It lies in zeroed pages and is never constructed whole, which would touch them all. A
// finished thread's state serves a later one. What only a walk needs is in a Walker.
struct Thread {
  std::atomic<Thread*> next;  // of all states, in order of creation
  std::atomic<bool> in_use;
  std::atomic<int> id;                // the kernel's, while the thread runs
  std::atomic<std::uint32_t> starts;  // of its clock
  bool is_foreign;                    // the helper found it running, and it will end unannounced
  measurement::Entry entry;
  void* (*routine)(void*);
  void* argument;
  std::size_t stack_size;
  unwind::Range stack;  // empty if it is not known
  std::uintptr_t thread_pointer;
  unsigned exit_rounds;
  ProgramSignals signals;
  stack_t signal_stack;

  std::atomic<bool> is_sampled;  // its sources are started
  std::atomic<Holder> holder;
  std::atomic<bool> is_looked_at;  // the helper is reading its stack, so it must not end
  std::atomic<bool> wants_task_clock;
  volatile bool deferred;  // a signal came while it held itself
  Trigger deferred_trigger;
  std::uint32_t deferred_overflows;
  std::uint32_t walker_number;  // of the one that it tries first
  Pace pace;
  TickTimer timer;
  TimeAccount account;
  std::uint64_t traced_until_ns;  // 0 if the trace says that the thread is not running
  RecentSamples* recent_samples;  // a plug-in's, or null
  Charges charges;
  OpenMpThread openmp;
  Regions regions;
  KnownPaths known_paths;
  Whereabouts whereabouts;
  Profile profile;
  Slot slots[max_sources];
};

inline bool try_hold(Thread& thread, Holder holder) {
  Holder expected = Holder::nobody;
  return thread.holder.compare_exchange_strong(expected, holder);
}

inline void let_go(Thread& thread) { thread.holder.store(Holder::nobody, std::memory_order_release); }

// Initial-exec: any other model may allocate on first use. The helper thread has no thread-local storage.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Thread* this_thread = nullptr;

inline bool is_inside_sonde() { return this_thread != nullptr && this_thread->holder == Holder::itself; }

}  // namespace sonde::runtime
