#include "hpcrun-like/handler/dispatch.hpp"

#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/sources/clock.hpp"

namespace sonde::runtime {
namespace {

// Does for the program's handler what the kernel would have done.
void deliver_to_program(siginfo_t& information, ucontext_t& context) {
  if (this_thread != nullptr && this_thread->signals.blocked) {
    this_thread->signals.pending = true;
    return;
  }
  const struct sigaction action = program_action;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return;
  if ((action.sa_flags & SA_RESETHAND) != 0) program_action.sa_handler = SIG_DFL;
  const SignalMask itself = (action.sa_flags & SA_NODEFER) != 0 ? 0 : mask_of(sampling_signal);
  change_signal_mask(SIG_SETMASK, context.uc_sigmask.__val[0] | action.sa_mask.__val[0] | itself);
  action.sa_sigaction(sampling_signal, &information, &context);
}

}  // namespace

void dispatch_signal(int /*signal*/, siginfo_t* information, void* context) {
  auto& interrupted = *static_cast<ucontext_t*>(context);
  if (information->si_code == SI_TIMER && is_clock_signal(*information)) {
    handle_interruption(interrupted, Trigger::Cause::timer);
  } else if (information->si_code >= POLL_IN && information->si_code <= POLL_HUP) {
    handle_interruption(interrupted, Trigger::Cause::counter);
  } else {
    deliver_to_program(*information, interrupted);
  }
}

}  // namespace sonde::runtime
