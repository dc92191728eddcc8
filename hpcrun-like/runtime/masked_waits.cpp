// Waits that unblock signals for their own duration.
//
// The kernel puts the old mask back when the first handler returns. If a tick that found the call running
// came first, the signal that ended the wait would be blocked again before its handler had run. So the
// sampling signal stays blocked in these calls, and is delivered after the program's.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "hpcrun-like/base/sampling_signal.hpp"
#include "hpcrun-like/runtime/next.hpp"
#include "hpcrun-like/runtime/signals.hpp"

namespace sonde::runtime {
namespace {

// A program that handles the sampling signal itself may be waiting for just that.
template <class Wait>
int with_samples_held_back(const sigset_t* mask, Wait wait) {
  if (mask == nullptr || program_handles_sampling_signal()) return wait(mask);
  sigset_t wider = *mask;
  sigaddset(&wider, sampling_signal);
  return wait(&wider);
}

}  // namespace
}  // namespace sonde::runtime

using namespace sonde::runtime;

SONDE_EXPORT int sigsuspend(const sigset_t* mask) {
  return with_samples_held_back(mask, SONDE_NEXT(sigsuspend));
}

SONDE_EXPORT int ppoll(pollfd* entries, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  return with_samples_held_back(
      mask, [&](const sigset_t* wider) { return SONDE_NEXT(ppoll)(entries, count, timeout, wider); });
}

SONDE_EXPORT int __ppoll_chk(pollfd* entries, nfds_t count, const timespec* timeout, const sigset_t* mask,
                             std::size_t room) {
  return with_samples_held_back(mask, [&](const sigset_t* wider) {
    return SONDE_NEXT(__ppoll_chk)(entries, count, timeout, wider, room);
  });
}

SONDE_EXPORT int pselect(int count, fd_set* readable, fd_set* writable, fd_set* exceptional,
                         const timespec* timeout, const sigset_t* mask) {
  return with_samples_held_back(mask, [&](const sigset_t* wider) {
    return SONDE_NEXT(pselect)(count, readable, writable, exceptional, timeout, wider);
  });
}

SONDE_EXPORT int epoll_pwait(int poller, epoll_event* events, int most, int timeout, const sigset_t* mask) {
  return with_samples_held_back(mask, [&](const sigset_t* wider) {
    return SONDE_NEXT(epoll_pwait)(poller, events, most, timeout, wider);
  });
}

SONDE_EXPORT int epoll_pwait2(int poller, epoll_event* events, int most, const timespec* timeout,
                              const sigset_t* mask) {
  return with_samples_held_back(mask, [&](const sigset_t* wider) {
    return SONDE_NEXT(epoll_pwait2)(poller, events, most, timeout, wider);
  });
}
SONDE_ONLY_AS(epoll_pwait2, "GLIBC_2.35")
