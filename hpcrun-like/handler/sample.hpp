// Taking a sample: ask the sources what has accrued, unwind, and charge it to the call path.
#pragma once

#include "hpcrun-like/handler/thread.hpp"

namespace sonde::runtime {

// Only before the thread that is to use it has been started.
void add_source(Source& source);
std::span<Source* const> sources();

// Set with --unwinder libunwind or verify. Appends to `path`, and returns false if it could not run.
inline bool (*reference_unwinder)(Thread& thread, unwind::Path& path) = nullptr;

// What the signal handler does for one of Sonde's own signals.
void handle_interruption(const ucontext_t& context, Trigger::Cause cause);

// Sonde's code outside the handler uses the thread's state between these two, and a sample waits meanwhile.
// Null if the thread is not measured, or is in Sonde already.
Thread* enter_runtime();
void leave_runtime(Thread& thread);

// Unwinds from the caller into `thread.path`. `callee`, unless 0, is the function that is about to be called.
void unwind_here(Thread& thread, unwind::Address callee = 0);

// The node for `thread.path`.
Item place_path(Thread& thread);

Item entry_item(Thread& thread);

// What the thread's paths start from: its entry, or for an OpenMP worker the call that opened its team.
Item origin_item(Thread& thread);

// Counts `thread.path` as a sample, and adds `thread.charges` to `item`.
void record_sample(Thread& thread, Item item);

// Adds to the trace, if there is one, that the thread was at `item` from `from_ns` until at least `to_ns`.
void trace_activity(Thread& thread, Item item, std::uint64_t from_ns, std::uint64_t to_ns);
void trace_idleness(Thread& thread, std::uint64_t from_ns);

// Creates the file if there is none. Not for the handler: it waits if another thread is creating it.
void await_file();

}  // namespace sonde::runtime
