#pragma once

#include <atomic>
#include <csignal>

#include "hpcrun-like/handler/known_paths.hpp"
#include "hpcrun-like/handler/modules.hpp"
#include "hpcrun-like/handler/openmp.hpp"
#include "hpcrun-like/handler/profile.hpp"
#include "hpcrun-like/handler/regions.hpp"
#include "hpcrun-like/python/splice.hpp"
#include "hpcrun-like/sources/source.hpp"
#include "hpcrun-like/unwind/unwinder.hpp"

namespace sonde::runtime {

inline constexpr std::size_t max_sources = max_events;

enum class WaitPhase : std::uint8_t { none, waiting, ending };

// A call that may block, during which the sampling signal is held back.
struct Wait {
  WaitPhase phase;
  bool was_signalled;
  Item item;
  std::uint64_t since_ns;
  std::uint64_t paused_before_ns;
};

// Who is using a thread's state: Sonde's code on that thread, or another thread that is ending the process.
enum class Holder : std::uint8_t { nobody, itself, another };

// The program's view of what Sonde has taken over on a thread.
struct ProgramSignals {
  bool blocked;
  bool pending;
  stack_t stack;
};

// Keeps the handler from taking more than a fifth of a thread's time. A timer waits only for its own samples:
// a counter that is busier, or that keeps step with it, would otherwise leave it none.
struct Pace {
  std::uint64_t not_before_ns;
  std::uint64_t timer_not_before_ns;
  std::uint64_t last_cost_ns;
  std::uint64_t skipped;
};

// All that the handler needs for one thread, so that it needs little of the stack. It lies in zeroed pages
// and is never constructed whole, which would touch them all. A finished thread's state serves a later one.
struct Thread {
  std::atomic<Thread*> next;  // of all states, in order of creation
  std::atomic<bool> in_use;
  measurement::Entry entry;
  void* (*routine)(void*);
  void* argument;
  std::size_t stack_size;
  unwind::Range stack;
  unsigned exit_rounds;
  ProgramSignals signals;
  stack_t signal_stack;

  bool is_sampled;  // its sources are started
  std::atomic<Holder> holder;
  volatile bool deferred;  // a signal came while it was held
  Trigger deferred_trigger;
  Wait wait;
  Pace pace;
  std::uint64_t traced_until_ns;  // 0 if the trace says that the thread is not running
  Charges charges;
  Slot slots[max_sources];
  unwind::Registers registers;
  OpenMpThread openmp;

  Profile profile;
  unwind::Path path;
  unwind::Unwinder unwinder;
  ModuleFinder finder;
  Regions regions;
  unwind::Path reference_path;
  python::Splicer python;
  KnownPaths known_paths;
};

inline bool try_hold(Thread& thread, Holder holder) {
  Holder expected = Holder::nobody;
  return thread.holder.compare_exchange_strong(expected, holder);
}

inline void let_go(Thread& thread) { thread.holder.store(Holder::nobody, std::memory_order_release); }

// Initial-exec: any other model may allocate on first use.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Thread* this_thread = nullptr;

inline bool is_inside_sonde() { return this_thread != nullptr && this_thread->holder == Holder::itself; }

}  // namespace sonde::runtime
