// Taking a sample: ask the clock and the sources what has accrued, unwind, and charge it to the call path.
#pragma once

#include "hpcrun-like/handler/thread.hpp"

namespace sonde::runtime {

// Only before the thread that is to use it has been started.
void add_source(Source& source);
std::span<Source* const> sources();

// What the signal handler does for one of Sonde's own signals.
void handle_interruption(const ucontext_t& context, Trigger::Cause cause, bool may_be_in_kernel);

// Sonde's code outside the handler uses the thread's state between these two, and a sample waits meanwhile.
// Null if the thread is not measured, or is in Sonde already.
Thread* enter_runtime();
void leave_runtime(Thread& thread);

// The caller has just been without a core for this long, in calls of `callee`.
void charge_yield(unwind::Address callee, std::uint64_t duration_ns);

// For a plug-in that wants them, and for OpenMP's next barrier. The thread is held, and the time is
// monotonic.
void add_recent_sample(Thread& thread, RecentSamples::Sample sample);

// Adds to the trace, if there is one, that the thread is at `item`.
void trace_activity(Thread& thread, Item item, std::uint64_t now);
void trace_idleness(Thread& thread, std::uint64_t now);

}  // namespace sonde::runtime
