#include "hpcrun-like/plugins/mpi/untimed_polls.hpp"

#include "hpcrun-like/runtime/yield.hpp"

namespace sonde::runtime::mpi {
namespace {

// A language's bindings, a look at the clock and a pause all fit in this.
constinit std::uint64_t most_idle_ns = 250;

}  // namespace

// An empty loop in Python takes as long as work does in C.
void UntimedPolls::learn_pace() {
  if (find_symbol(RTLD_DEFAULT, "Py_IsInitialized") != nullptr) most_idle_ns = schema::mpi::poll_gap_ns;
}

PollStretch UntimedPolls::stretch_until(Instant now, bool is_in_same_loop) const {
  PollStretch stretch{.elapsed_ns = std::max(now.active_ns, since_ns_) - since_ns_};
  for (const Line& line : lines_) {
    stretch.polls += line.count();
    stretch.polling_ns += line.count() * line.each_ns;
  }
  if (!is_in_same_loop) return stretch;  // the program may have done anything since it left
  stretch.yields = lines_.front().count() > 0 && sonde_runtime_yields() - yields_ >= lines_.front().count();
  if (!stretch.is_tight() && cpu_ns_ != 0)
    stretch.off_core_ns = stretch.elapsed_ns - std::min(stretch.elapsed_ns, cpu_ns() - cpu_ns_);
  return stretch;
}

// All of a wait is time in MPI.
void UntimedPolls::charge(const Recording& recording, const PollStretch& stretch) {
  for (const Line& line : lines_) {
    if (line.site != nullptr) line.site->habit().add(stretch, most_idle_ns);
  }
  CallSite& first = *lines_.front().site;
  const bool is_wait = stretch.is_tight() && !first.habit().is_at_work();
  const std::uint64_t ns = is_wait ? stretch.elapsed_ns : std::min(stretch.polling_ns, stretch.elapsed_ns);
  const double scale = static_cast<double>(ns) / static_cast<double>(stretch.polling_ns);
  for (Line& line : lines_) {
    if (const auto own_ns = static_cast<double>(line.count() * line.each_ns); own_ns > 0)
      line.site->add_time(recording, static_cast<std::uint64_t>(own_ns * scale));
    line.allowed = line.left;
  }
  if (CallLog* log = CallLog::of(recording)) log->add_untimed_polls(first.item(), first.kind_of_poll(), ns);
}

[[gnu::noinline]] void UntimedPolls::follow(const Recording& recording, const TimedCall& call, Instant end) {
  if (call.site == nullptr) {
    *this = {};
    return;
  }
  Line* line = line_of(call.symbol, call.caller);
  const PollStretch stretch = stretch_until(call.start, line != nullptr);
  if (stretch.polls > 0) charge(recording, stretch);

  if (!call.is_fruitless || !stretch.is_tight() || !is_in_loop()) {
    const Function& function = call.symbol.function;
    const bool goes_on_waiting =
        function.family == Family::wait && (call.is_fruitless || line != nullptr || !function.is_poll);
    for (const Line& ended : lines_) {
      if (ended.site != nullptr) ended.site->habit().end_loop(!goes_on_waiting);
    }
    *this = {};
  } else {
    if (line == nullptr) line = std::ranges::find(lines_, nullptr, &Line::site);
    const std::uint64_t allowed = call.library_ns ? most_in_a_row : 0;
    if (line != lines_.end())
      *line = {&call.symbol,
               call.caller,
               &call.site->calls_in_row(),
               call.site->calls_in_metric(),
               allowed,
               allowed,
               call.site,
               std::max<std::uint64_t>(call.library_ns.value_or(0), 1)};
    yields_ = sonde_runtime_yields();
    cpu_ns_ = allowed > 0 && !call.site->habit().is_at_work() ? cpu_ns() : 0;
  }
  if (call.is_fruitless) since_ns_ = end.active_ns;
}

}  // namespace sonde::runtime::mpi
