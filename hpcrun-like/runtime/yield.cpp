// A thread that spins on sched_yield on a shared core, as MPI and OpenMP do, uses almost no CPU time and gets
// no samples. Its wait for the core would go to the work that follows, so it is charged here.
#include "hpcrun-like/runtime/yield.hpp"

#include <sched.h>

#include <utility>

#include "hpcrun-like/handler/sample.hpp"

using namespace sonde::runtime;

namespace {

constinit thread_local std::uint64_t own_yields = 0;
constinit thread_local std::uint64_t uncharged_ns = 0;

// Short turns are added up, so that few of them cost a walk of the stack.
bool is_charge_due(std::uint64_t duration_ns) {
  constexpr std::uint64_t shortest_turn_ns = 5'000, least_charge_ns = 100'000;
  return duration_ns >= shortest_turn_ns && (uncharged_ns += duration_ns) >= least_charge_ns;
}

}  // namespace

std::uint64_t sonde_runtime_yields() { return own_yields; }

SONDE_EXPORT int sched_yield() noexcept {
  const auto next = SONDE_NEXT(sched_yield);
  ++own_yields;
  const std::uint64_t start = now_ns();
  const int result = next();
  if (is_charge_due(now_ns() - start))
    charge_yield(reinterpret_cast<sonde::unwind::Address>(next), std::exchange(uncharged_ns, 0));
  return result;
}
