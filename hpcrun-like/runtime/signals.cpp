#include "hpcrun-like/runtime/signals.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "hpcrun-like/arch/abi.hpp"
#include "hpcrun-like/handler/dispatch.hpp"
#include "hpcrun-like/handler/signal_mask.hpp"
#include "hpcrun-like/handler/thread_states.hpp"
#include "hpcrun-like/runtime/death.hpp"
#include "hpcrun-like/runtime/next.hpp"
#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

bool has_signal = false;
std::size_t smallest_usable_stack = 0;
std::atomic<SignalMask> disguised_in_handlers[NSIG] = {};

SignalMask& bits_of(sigset_t& set) { return set.__val[0]; }

bool is_handler(sighandler_t handler) { return handler != SIG_DFL && handler != SIG_IGN; }

void install_handler() {
  struct sigaction own{};
  own.sa_sigaction = &dispatch_signal;
  sigfillset(&own.sa_mask);
  sigdelset(&own.sa_mask, SIGSTKFLT);
  // A program may count on its own signal to interrupt a call.
  const bool interrupts =
      is_handler(program_action.sa_handler) && (program_action.sa_flags & SA_RESTART) == 0;
  own.sa_flags = SA_SIGINFO | SA_ONSTACK | (interrupts ? 0 : SA_RESTART);
  SONDE_NEXT(sigaction)(sampling_signal, &own, nullptr);
}

void exchange_action(const struct sigaction* wanted, struct sigaction* old) {
  const AllSignalsBlocked blocked;
  const struct sigaction before = program_action;
  // The child of a vfork, resetting its handlers, would change its parent's.
  if (wanted != nullptr && (!is_measuring() || is_measuring_this_process())) {
    program_action = *wanted;
    install_handler();
  }
  if (old != nullptr) *old = before;
}

sighandler_t exchange_handler(sighandler_t handler, unsigned flags) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags);
  exchange_action(&action, &action);
  return action.sa_handler;
}

bool is_taken(int signal) { return has_signal && signal == sampling_signal; }

template <class Change>
int change_mask(Change next, int how, const sigset_t* set, sigset_t* old) {
  Thread* thread = this_thread;
  if (thread == nullptr) return next(how, set, old);
  sigset_t wanted = set != nullptr ? *set : sigset_t{};
  const SignalMask named = bits_of(wanted) & both_masks;
  const SignalMask before = thread->signals.disguised;
  // First, since a pending signal is delivered within the call.
  SignalMask& disguised = thread->signals.disguised;
  if (set != nullptr && how == SIG_UNBLOCK) {
    disguised &= ~named;
    bits_of(wanted) = (bits_of(wanted) & ~stand_in_mask) | (named != 0 && disguised == 0 ? stand_in_mask : 0);
  } else if (set != nullptr) {
    disguised = how == SIG_BLOCK ? before | named : named;
    bits_of(wanted) = disguise(bits_of(wanted));
  }
  sigset_t found{};
  if (const int error = next(how, set != nullptr ? &wanted : nullptr, &found)) {
    disguised = before;
    return error;
  }
  bits_of(found) = reveal(bits_of(found), before);
  if (set != nullptr && how == SIG_BLOCK) disguised = (bits_of(found) & both_masks) | named;
  if (old != nullptr) bits_of(*old) = bits_of(found);
  return 0;
}

bool is_usable(const stack_t& stack) {
  return (stack.ss_flags & SS_DISABLE) == 0 && stack.ss_size >= smallest_usable_stack;
}

}  // namespace

bool program_handles_sampling_signal() { return is_handler(program_action.sa_handler); }

void take_over_signal() {
  // A sample may interrupt the program's handler, so its stack must hold two of the kernel's frames.
  constexpr unsigned long frame_size_key = 51;  // AT_MINSIGSTKSZ, which older kernels do not give
  signal_frame_size = std::max(getauxval(frame_size_key), arch::usual_signal_frame_size);
  smallest_usable_stack = 2 * signal_frame_size + 4096;
  SONDE_NEXT(sigaction)(sampling_signal, nullptr, &program_action);
  install_handler();
  has_signal = true;
}

void adopt_signal_state(Thread& thread) {
  system_call(SYS_sigaltstack, nullptr, &thread.signals.stack);
  if (!is_usable(thread.signals.stack)) system_call(SYS_sigaltstack, &thread.signal_stack, nullptr);
  conceal_signal_mask();
}

void release_signal_stack(Thread& thread) {
  const stack_t none{nullptr, SS_DISABLE, 0};
  if (!is_usable(thread.signals.stack)) system_call(SYS_sigaltstack, &none, nullptr);
}

void reveal_signal_mask() {
  if (this_thread == nullptr) return;
  const SignalMask mask = change_signal_mask(SIG_BLOCK, 0);
  if ((mask & stand_in_mask) != 0)
    change_signal_mask(SIG_SETMASK, reveal(mask, this_thread->signals.disguised));
}

void conceal_signal_mask() {
  if (this_thread == nullptr) return;
  const SignalMask mask = change_signal_mask(SIG_BLOCK, 0);
  if ((mask & own_mask) == 0) return;
  this_thread->signals.disguised = mask & both_masks;
  change_signal_mask(SIG_SETMASK, disguise(mask));
}

}  // namespace sonde::runtime

using namespace sonde::runtime;

SONDE_EXPORT int sigaction(int signal, const struct sigaction* wanted, struct sigaction* old) noexcept {
  if (!has_signal || signal < 1 || signal >= NSIG) return SONDE_NEXT(sigaction)(signal, wanted, old);
  if (signal == sampling_signal) {
    exchange_action(wanted, old);
    return 0;
  }
  // The program's handlers are sampled too.
  struct sigaction action{};
  if (wanted != nullptr) action = *wanted;
  const SignalMask named = bits_of(action.sa_mask) & both_masks;
  bits_of(action.sa_mask) = disguise(bits_of(action.sa_mask));
  if (SONDE_NEXT(sigaction)(signal, wanted != nullptr ? &action : nullptr, old) != 0) return -1;
  keep_watching(signal, old);
  if (old != nullptr) bits_of(old->sa_mask) = reveal(bits_of(old->sa_mask), disguised_in_handlers[signal]);
  if (wanted != nullptr) disguised_in_handlers[signal] = named;
  return 0;
}

SONDE_EXPORT sighandler_t signal(int number, sighandler_t handler) noexcept {
  return is_taken(number) ? exchange_handler(handler, SA_RESTART)
                          : keep_watching(number, SONDE_NEXT(signal)(number, handler));
}

// What `signal` is called in a program compiled as strict ISO C.
SONDE_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return is_taken(number) ? exchange_handler(handler, SA_RESETHAND | SA_NODEFER)
                          : keep_watching(number, SONDE_NEXT(__sysv_signal)(number, handler));
}

SONDE_EXPORT sighandler_t sysv_signal(int number, sighandler_t handler) noexcept {
  return __sysv_signal(number, handler);
}

SONDE_EXPORT sighandler_t bsd_signal(int number, sighandler_t handler) noexcept {
  return signal(number, handler);
}

// It also unblocks the signal, or with SIG_HOLD only blocks it, and returns SIG_HOLD if it was blocked.
SONDE_EXPORT sighandler_t sigset(int number, sighandler_t handler) noexcept {
  const auto next = reinterpret_cast<decltype(&::signal)>(NextSymbol<"sigset">::function());
  if (!is_taken(number)) return keep_watching(number, next(number, handler));
  const sighandler_t before = handler == SIG_HOLD ? program_action.sa_handler : exchange_handler(handler, 0);
  sigset_t only{}, old{};
  bits_of(only) = own_mask;
  change_mask(SONDE_NEXT(sigprocmask), handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &only, &old);
  return (bits_of(old) & own_mask) != 0 ? SIG_HOLD : before;
}

// Before glibc 2.34 it blocks every signal first. A tick could then be pending, and keep this signal out.
SONDE_EXPORT int raise(int number) noexcept {
  if (!is_taken(number)) return SONDE_NEXT(raise)(number);
  return static_cast<int>(syscall(SYS_tgkill, getpid(), own_thread_id(), number));
}

SONDE_EXPORT int sigprocmask(int how, const sigset_t* set, sigset_t* old) noexcept {
  return change_mask(SONDE_NEXT(sigprocmask), how, set, old);
}

SONDE_EXPORT int pthread_sigmask(int how, const sigset_t* set, sigset_t* old) noexcept {
  return change_mask(SONDE_NEXT(pthread_sigmask), how, set, old);
}

SONDE_EXPORT int sigaltstack(const stack_t* wanted, stack_t* old) noexcept {
  Thread* thread = this_thread;
  if (thread == nullptr) return SONDE_NEXT(sigaltstack)(wanted, old);
  const AllSignalsBlocked blocked;
  const stack_t given = wanted != nullptr ? *wanted : stack_t{};
  stack_t before{};
  // The kernel judges the request, even if Sonde's stack then takes its place.
  if (SONDE_NEXT(sigaltstack)(wanted, &before) != 0) return -1;
  if (before.ss_sp == thread->signal_stack.ss_sp) {
    const bool is_in_use = (before.ss_flags & SS_ONSTACK) != 0;
    before = thread->signals.stack;
    if (is_in_use && (before.ss_flags & SS_DISABLE) == 0) before.ss_flags |= SS_ONSTACK;
  }
  if (old != nullptr) *old = before;
  if (wanted == nullptr) return 0;
  system_call(SYS_sigaltstack, nullptr, &thread->signals.stack);
  if (!is_usable(given)) system_call(SYS_sigaltstack, &thread->signal_stack, nullptr);
  return 0;
}
