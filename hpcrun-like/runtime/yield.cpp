// A thread that spins on sched_yield on a shared core, as MPI and OpenMP do, uses almost no CPU time and gets
// no samples. Its wait for the core would go to the work that follows, so it is charged here.
#include "hpcrun-like/runtime/yield.hpp"

#include <sched.h>

#include "hpcrun-like/handler/sample.hpp"

using namespace sonde::runtime;

namespace {

constinit thread_local std::uint64_t own_yields = 0;

}  // namespace

std::uint64_t sonde_runtime_yields() { return own_yields; }

SONDE_EXPORT int sched_yield() noexcept {
  constexpr std::uint64_t shortest_switch_ns = 100'000;
  const auto next = SONDE_NEXT(sched_yield);
  ++own_yields;
  const std::uint64_t start = now_ns();
  const int result = next();
  if (const std::uint64_t duration_ns = now_ns() - start; duration_ns >= shortest_switch_ns)
    charge_yield(reinterpret_cast<sonde::unwind::Address>(next), duration_ns);
  return result;
}
