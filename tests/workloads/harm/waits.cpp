#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <thread>
#include <vector>

#include "cases.hpp"

namespace {

constexpr int wait_ms = 20;
constexpr timespec interval{0, wait_ms * 1'000'000};
constexpr timeval coarse_interval{0, wait_ms * 1000};

template <class Wait>
void lasts_in_full(Wait wait) {
  const double start = wall_seconds();
  CHECK(wait());
  // A socket's time-out is counted in ticks.
  CHECK(wall_seconds() - start >= wait_ms * 0.75e-3);
}

timespec soon() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  const long ns = time.tv_nsec + interval.tv_nsec;
  return {time.tv_sec + ns / 1'000'000'000, ns % 1'000'000'000};
}

sigset_t signal_set(int (*make)(sigset_t*)) {
  sigset_t set;
  make(&set);
  return set;
}

[[gnu::noinline]] void wait_in_every_way() {
  const sigset_t none = signal_set(sigemptyset);
  const int poller = epoll_create1(0);
  epoll_event event{};
  timeval left = coarse_interval;
  sem_t never;
  sem_init(&never, 0, 0);
  lasts_in_full([] { return usleep(wait_ms * 1000) == 0; });
  lasts_in_full([] { return nanosleep(&interval, nullptr) == 0; });
  lasts_in_full([] { return clock_nanosleep(CLOCK_MONOTONIC, 0, &interval, nullptr) == 0; });
  lasts_in_full([] { return poll(nullptr, 0, wait_ms) == 0; });
  lasts_in_full([&] { return ppoll(nullptr, 0, &interval, &none) == 0; });
  lasts_in_full([&] { return select(0, nullptr, nullptr, nullptr, &left) == 0; });
  lasts_in_full([&] { return pselect(0, nullptr, nullptr, nullptr, &interval, &none) == 0; });
  lasts_in_full([&] { return epoll_wait(poller, &event, 1, wait_ms) == 0; });
  lasts_in_full([&] { return epoll_pwait(poller, &event, 1, wait_ms, &none) == 0; });
  lasts_in_full([&] {
    const timespec deadline = soon();
    return sem_timedwait(&never, &deadline) == -1 && errno == ETIMEDOUT;
  });
  lasts_in_full([] {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    return std::condition_variable().wait_for(lock, std::chrono::milliseconds(wait_ms)) ==
           std::cv_status::timeout;
  });
}

// Leaves a pair of sockets in `ends`.
void transfer_in_every_way(int (&ends)[2]) {
  constexpr ssize_t size = 4 << 20;
  std::vector<char> sent(size);
  std::vector<char> received(size);
  CHECK(getrandom(sent.data(), size, 0) == size);

  CHECK(pipe(ends) == 0);
  std::thread writer([&] { CHECK(write(ends[1], sent.data(), size) == size); });
  usleep(wait_ms * 1000);
  for (ssize_t done = 0, count = 0; done < size; done += count)
    CHECK((count = read(ends[0], &received[done], size - done)) > 0);
  writer.join();
  CHECK(sent == received);

  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  std::thread sender([&] {
    CHECK(send(ends[1], sent.data(), 1, 0) == 1 && usleep(wait_ms * 1000) == 0);
    CHECK(send(ends[1], sent.data(), size - 1, 0) == size - 1);
  });
  CHECK(recv(ends[0], received.data(), size, MSG_WAITALL) == size);
  sender.join();
}

}  // namespace

CASE(waits) {
  const double start = wall_seconds();
  // A helper that is held up for a moment misses a call, but not the same one each time.
  for (int round = 0; round < 3; ++round) wait_in_every_way();
  std::printf("%f\n", wall_seconds() - start);
  burn();
}

CASE(waits_for_signals) {
  const sigset_t all = signal_set(sigfillset);
  sigset_t before;
  sigprocmask(SIG_BLOCK, &all, &before);
  lasts_in_full([&] { return sigtimedwait(&all, nullptr, &interval) == -1 && errno == EAGAIN; });
  pollfd signals{signalfd(-1, &all, 0), POLLIN, 0};
  lasts_in_full([&] { return poll(&signals, 1, wait_ms) == 0; });

  static volatile std::sig_atomic_t alarms = 0;
  signal(SIGALRM, [](int) { alarms = alarms + 1; });
  const itimerval once{{}, coarse_interval};
  setitimer(ITIMER_REAL, &once, nullptr);
  CHECK(sigsuspend(&before) == -1 && errno == EINTR && alarms == 1);
  burn();
}

// Nearly all of its time is in calls whose own mask lets a pending signal through.
CASE(takes_signals_in_masked_waits) {
  static volatile std::sig_atomic_t received = 0;
  signal(SIGUSR1, [](int) { received = 1; });
  const sigset_t none = signal_set(sigemptyset);
  sigset_t blocked = none;
  sigaddset(&blocked, SIGUSR1);
  sigprocmask(SIG_BLOCK, &blocked, nullptr);
  const auto takes_it = [](auto wait) {
    for (const double end = cpu_seconds() + 0.06; cpu_seconds() < end;) {
      received = 0;
      CHECK(kill(getpid(), SIGUSR1) == 0 && wait() == -1 && errno == EINTR && received == 1);
    }
  };
  const int poller = epoll_create1(0);
  epoll_event event{};
  takes_it([&] { return sigsuspend(&none); });
  takes_it([&] { return ppoll(nullptr, 0, nullptr, &none); });
  takes_it([&] { return pselect(0, nullptr, nullptr, nullptr, nullptr, &none); });
  takes_it([&] { return epoll_pwait(poller, &event, 1, -1, &none); });
  burn();
}

CASE(transfers_in_full) {
  int ends[2];
  // On a busy machine the ticks can miss all of this work, and the thread's next sample then takes its time.
  std::thread([&] { transfer_in_every_way(ends); }).join();
  char byte = 0;
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &coarse_interval, sizeof coarse_interval);
  lasts_in_full([&] { return read(ends[0], &byte, 1) == -1 && errno == EAGAIN; });
  burn();
}
