#include "hpcrun-like/handler/dispatch.hpp"

#include <linux/futex.h>

#include "hpcrun-like/arch/context.hpp"
#include "hpcrun-like/arch/threads.hpp"
#include "hpcrun-like/base/random.hpp"
#include "hpcrun-like/handler/clock.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/handler/signal_mask.hpp"
#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

SignalMask& mask_in(ucontext_t& context) { return context.uc_sigmask.__val[0]; }

// The handler's own mask tells of one that sigsuspend or ppoll has set, which the context lacks. If the
// context has the signal truly blocked, such a call must have let it through.
bool has_program_blocked_it(ucontext_t& context) {
  if (this_thread == nullptr || (mask_in(context) & own_mask) != 0) return false;
  const SignalMask mask = change_signal_mask(SIG_BLOCK, 0) & stand_in_mask;
  return (reveal(mask, this_thread->signals.disguised) & own_mask) != 0;
}

bool is_overflow(const siginfo_t& information) {
  return information.si_code >= POLL_IN && information.si_code <= POLL_HUP;
}

Thread* owner_of_tick(const siginfo_t& information) {
  return information.si_code == SI_TIMER ? owner_of_timer(information) : nullptr;
}

void send_to_process(siginfo_t& information, long pid) {
  if (system_call(SYS_rt_sigqueueinfo, pid, sampling_signal, &information) != 0)
    system_call(SYS_kill, pid, sampling_signal);
}

// Returns the program's own for the whole process, if that was among them.
std::optional<siginfo_t> take_pending_signals() {
  const timespec at_once{};
  std::optional<siginfo_t> for_process;
  for (siginfo_t pending{};
       system_call(SYS_rt_sigtimedwait, &own_mask, &pending, &at_once, sizeof own_mask) > 0;) {
    if (pending.si_code != SI_TKILL && !is_overflow(pending) && owner_of_tick(pending) == nullptr)
      for_process = pending;
  }
  return for_process;
}

// A thread has room for one, and a sample that became due in this handler would keep the program's out. So
// would a tick just after the room was made, which shows only in the ticked clock.
void send_to_thread(siginfo_t& information, long pid) {
  constexpr int most_attempts = 8;  // under nohz_full that clock never stands still
  const int thread_id = own_thread_id();
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const std::uint64_t ticked_ns = cpu_ns(0, CpuClock::ticked);
    std::optional<siginfo_t> for_process = take_pending_signals();
    system_call(SYS_rt_tgsigqueueinfo, pid, thread_id, sampling_signal, &information);
    if (for_process) send_to_process(*for_process, pid);
    if (cpu_ns(0, CpuClock::ticked) == ticked_ns) return;
  }
}

// Blocks the signal in earnest and sends it again. The kernel then keeps it for whatever takes it.
void leave_pending(siginfo_t& information, ucontext_t& context) {
  mask_in(context) |= own_mask;
  (information.si_code == SI_TKILL ? send_to_thread : send_to_process)(information, system_call(SYS_getpid));
}

// Does for the program's handler what the kernel would have done.
void deliver_to_program(siginfo_t& information, ucontext_t& context) {
  const struct sigaction action = program_action;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return;
  if ((action.sa_flags & SA_RESETHAND) != 0) program_action.sa_handler = SIG_DFL;
  const SignalMask itself = (action.sa_flags & SA_NODEFER) != 0 ? 0 : own_mask;
  change_signal_mask(SIG_SETMASK, mask_in(context) | action.sa_mask.__val[0] | itself);
  action.sa_sigaction(sampling_signal, &information, &context);
}

// Whether the kernel has rewound a call that SA_RESTART applies to.
bool is_restarting_call(const ucontext_t& context) {
  constexpr long restartable[] = {
      SYS_read,    SYS_readv,    SYS_write,    SYS_writev,       SYS_ioctl,          SYS_openat,
      SYS_wait4,   SYS_waitid,   SYS_accept,   SYS_accept4,      SYS_connect,        SYS_sendto,
      SYS_sendmsg, SYS_sendmmsg, SYS_recvfrom, SYS_recvmsg,      SYS_recvmmsg,       SYS_flock,
      SYS_fcntl,   SYS_splice,   SYS_sendfile, SYS_mq_timedsend, SYS_mq_timedreceive};
  const std::optional<arch::RewoundCall> call = arch::rewound_call(context);
  if (!call) return false;
  const std::uint32_t command = call->second_argument & FUTEX_CMD_MASK;
  if (call->number == SYS_futex) return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
  return std::ranges::count(restartable, call->number) > 0;
}

// A tick that found a call running is delivered when the call ends. If a signal of the program's has ended
// it, the kernel goes by the SA_RESTART of Sonde's, which comes first. The other's must decide.
void let_next_signal_decide(ucontext_t& context) {
  if (!is_restarting_call(context)) return;
  SignalMask pending = 0;
  system_call(SYS_rt_sigpending, &pending, sizeof pending);
  for (pending &= ~mask_in(context) & ~own_mask; pending != 0; pending &= pending - 1) {
    struct {
      sighandler_t handler;
      unsigned long flags;
      std::uint64_t rest[2];
    } action{};
    system_call(SYS_rt_sigaction, __builtin_ctzll(pending) + 1, nullptr, &action, sizeof pending);
    if (action.handler == SIG_DFL || action.handler == SIG_IGN) continue;
    if ((action.flags & SA_RESTART) == 0) arch::interrupt_call(context);
    return;
  }
}

// A thread that the helper has found learns of its state from its first tick.
void adopt(Thread& thread, ucontext_t& context) {
  if (!thread.is_foreign || thread.id != own_thread_id()) return;
  this_thread = &thread;
  thread.thread_pointer = arch::thread_pointer();
  thread.signals = {0, context.uc_stack};
  if ((context.uc_stack.ss_flags & SS_DISABLE) != 0) context.uc_stack = thread.signal_stack;
}

// A handler that has yet to start has taken none of the time.
const ucontext_t& where_tick_fell(const ucontext_t& interrupted) {
  const ucontext_t* context = &interrupted;
  while (const ucontext_t* under = arch::context_under_new_handler(*context)) context = under;
  return *context;
}

TickFilter::Verdict judge_tick() {
  if (!clock_settings.filters_ticks() || this_thread == nullptr) return {true, arch::context_shows_kernel};
  const TickFilter::Reading now{cpu_ns(0, CpuClock::ticked), cpu_ns(0, CpuClock::ticked_in_user_code)};
  return this_thread->timer.filter.judge(now, clock_settings.tick_ns, clock_settings.spacing().tick_ns,
                                         random_between(0, UINT32_MAX));
}

}  // namespace

void dispatch_signal(int /*signal*/, siginfo_t* information, void* context) {
  auto& interrupted = *static_cast<ucontext_t*>(context);
  TickFilter::Verdict tick{.may_be_in_kernel = arch::context_shows_kernel};
  if (Thread* owner = owner_of_tick(*information)) {
    if (this_thread == nullptr) adopt(*owner, interrupted);
    tick = judge_tick();
    const ucontext_t& place = tick.may_be_in_kernel ? where_tick_fell(interrupted) : interrupted;
    if (tick.is_due) handle_interruption(place, Trigger::Cause::tick, tick.may_be_in_kernel);
  } else if (is_overflow(*information)) {
    const bool is_clock = information->si_fd == task_clock_descriptor;
    handle_interruption(interrupted, is_clock ? Trigger::Cause::task_clock : Trigger::Cause::counter,
                        tick.may_be_in_kernel);
  } else if (has_program_blocked_it(interrupted)) {
    return leave_pending(*information, interrupted);
  } else {
    return deliver_to_program(*information, interrupted);
  }
  if (tick.may_be_in_kernel) let_next_signal_decide(interrupted);
  // The kernel drops a signal that is sent while one of Sonde's is pending. Go would then wait for ever to
  // preempt the thread, and it does not mind signals that it has not asked for.
  if (configuration.is_go && this_thread != nullptr) deliver_to_program(*information, interrupted);
}

}  // namespace sonde::runtime
