#include "hpcrun-like/runtime/optional_paths.hpp"

#include "hpcrun-like/handler/thread.hpp"
#include "hpcrun-like/helper/writer.hpp"
#include "hpcrun-like/store/process.hpp"

using namespace sonde::runtime;

bool sonde_runtime_has_stack_room() {
  constexpr std::uintptr_t room = 32 << 10;  // a signal for the program may come in the middle of the walk
  const Thread* thread = this_thread;
  if (thread == nullptr) return false;
  const auto here = reinterpret_cast<std::uintptr_t>(&thread);
  // A signal stack may be a local variable of main's.
  const stack_t& signal_stack = thread->signals.stack;
  return thread->stack.holds(here) && here - thread->stack.begin >= room &&
         here - reinterpret_cast<std::uintptr_t>(signal_stack.ss_sp) >= signal_stack.ss_size;
}

bool sonde_runtime_keeps_paths() {
  return this_thread != nullptr && this_thread->is_sampled && deserves_file();
}

void sonde_runtime_count_overhead(std::uint64_t ns) { this_thread->profile.counters().overhead_ns += ns; }

bool sonde_runtime_is_measuring_this_process() { return is_measuring_this_process(); }
