// Threads that are not running.
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <thread>
#include <vector>

#include "cases.hpp"

namespace {

constexpr int wait_ms = 150;

// Prints the name and the wall seconds of a wait, which `end` ends from another thread.
template <class End>
void report(const char* name, void (*wait)(), End end) {
  const std::jthread ender([&] {
    usleep(wait_ms * 1000);
    end();
  });
  const double start = wall_seconds();
  wait();
  std::printf("%s %f\n", name, wall_seconds() - start);
}

int ends[2];
char byte = 0;
std::atomic<pid_t> child = 0;
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
bool is_over = false;

void send_byte() { CHECK(write(ends[1], "x", 1) == 1); }

[[gnu::noinline]] void await_pipe() { CHECK(read(ends[0], &byte, 1) == 1); }
[[gnu::noinline]] void await_socket() { CHECK(read(ends[0], &byte, sizeof byte) > 0); }
[[gnu::noinline]] void await_child() { CHECK(waitpid(child, nullptr, 0) == child); }
[[gnu::noinline]] void await_time() { usleep(wait_ms * 1000); }

[[gnu::noinline]] void await_socket_in_poll() {
  pollfd entry{ends[0], POLLIN, 0};
  CHECK(poll(&entry, 1, -1) == 1 && read(ends[0], &byte, 1) == 1);
}

[[gnu::noinline]] void await_socket_in_epoll() {
  const int poller = epoll_create1(0);
  epoll_event event{EPOLLIN, {}};
  CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event) == 0 && epoll_wait(poller, &event, 1, -1) == 1);
}

[[gnu::noinline]] void await_lock() {
  pthread_mutex_lock(&mutex);
  while (!is_over) pthread_cond_wait(&condition, &mutex);
  pthread_mutex_unlock(&mutex);
}

void release_lock() {
  pthread_mutex_lock(&mutex);
  is_over = true;
  pthread_cond_broadcast(&condition);
  pthread_mutex_unlock(&mutex);
}

[[gnu::noinline]] void nap_briefly() { usleep(200); }
[[gnu::noinline]] void nap_longer() { usleep(900); }

long sleeps() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

void keep_to_one_core() {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
}

}  // namespace

CASE(blocks_in_every_kind) {
  CHECK(pipe(ends) == 0);
  report("await_pipe", await_pipe, send_byte);
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  report("await_socket", await_socket, send_byte);
  report("await_socket_in_poll", await_socket_in_poll, send_byte);
  report("await_socket_in_epoll", await_socket_in_epoll, send_byte);
  report("await_lock", await_lock, release_lock);
  report("await_time", await_time, [] {});
  std::fflush(stdout);
  if ((child = fork()) == 0) _exit(pause());
  report("await_child", await_child, [] { kill(child, SIGKILL); });
}

// Prints the wall seconds of each.
CASE(naps_between_looks) {
  double seconds[2] = {};
  for (int round = 0; round < 1500; ++round) {
    const double start = wall_seconds();
    nap_briefly();
    const double middle = wall_seconds();
    nap_longer();
    seconds[0] += middle - start;
    seconds[1] += wall_seconds() - middle;
  }
  std::printf("%f %f\n", seconds[0], seconds[1]);
}

// Prints the wall seconds of all the calls of `burn`.
CASE(shares_a_core) {
  keep_to_one_core();
  static std::atomic<long> microseconds = 0;
  const auto work = [] {
    const double start = wall_seconds();
    burn();
    microseconds += static_cast<long>(1e6 * (wall_seconds() - start));
  };
  {
    const std::jthread threads[] = {std::jthread(work), std::jthread(work), std::jthread(work)};
  }
  std::printf("%f\n", 1e-6 * static_cast<double>(microseconds));
}

// Prints the wall seconds of the wait.
CASE(yields_to_a_worker) {
  keep_to_one_core();
  static std::atomic<bool> is_done = false;
  std::thread worker([] {
    burn();
    is_done = true;
  });
  const double start = wall_seconds();
  while (!is_done) sched_yield();
  std::printf("%f\n", wall_seconds() - start);
  burn();
  worker.join();
}

CASE(yields_after_short_turns) {
  keep_to_one_core();
  static std::atomic<int> turn = 0;
  const auto take_turns = [stop = wall_seconds() + 2 * burn_seconds()](int own) {
    constexpr double turn_seconds = 30e-6;
    double waited = 0;
    for (double start = 0; (start = wall_seconds()) < stop;) {
      while (turn != own && wall_seconds() < stop) sched_yield();
      const double end = wall_seconds();
      waited += end - start;
      while (wall_seconds() < end + turn_seconds) continue;
      turn = 1 - own;
    }
    return waited;
  };
  const std::jthread other(take_turns, 1);
  std::printf("%f\n", take_turns(0));
}

// Prints how many perf events the process holds after calm work, and the fewest while it yields.
CASE(counts_clocks_while_it_yields) {
  const auto count_events = [] {
    int count = 0;
    std::error_code gone;
    for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
      for (const auto& descriptor : std::filesystem::directory_iterator(thread.path() / "fd", gone))
        count += std::filesystem::read_symlink(descriptor, gone) == "anon_inode:[perf_event]" ? 1 : 0;
    }
    return count;
  };
  burn();
  const int when_calm = count_events();
  keep_to_one_core();
  const std::jthread other([](const std::stop_token& stop) {
    while (!stop.stop_requested()) sched_yield();
  });
  int fewest = when_calm;
  for (const double end = wall_seconds() + 5; fewest > 0 && wall_seconds() < end;) {
    for (int i = 0; i < 1000; ++i) sched_yield();
    fewest = std::min(fewest, count_events());
  }
  std::printf("%d %d\n", when_calm, fewest);
}

CASE(keeps_a_pool_asleep) {
  constexpr int count = 200;
  static int tube[2];
  static std::atomic<long> wakings = 0;
  CHECK(pipe(tube) == 0);
  std::vector<std::thread> pool;
  pool.reserve(count);
  for (int i = 0; i < count; ++i) {
    pool.emplace_back([] {
      char none = 0;
      const long before = sleeps();
      // Not `read`: counting a first one maps memory afterwards, for which 200 threads would queue.
      CHECK(syscall(SYS_read, tube[0], &none, 1) == 0);
      wakings += sleeps() - before;
    });
  }
  burn();
  usleep(200'000);
  close(tube[1]);
  for (std::thread& thread : pool) thread.join();
  CHECK(wakings < 3L * count);
}

// A bare system call, which no wrapper could shield.
CASE(waits_without_the_c_library) {
  const timespec moment{0, 300'000};
  for (int round = 0; round < 1000; ++round) {
    for (const double end = wall_seconds() + 100e-6; wall_seconds() < end;) getppid();
    CHECK(syscall(SYS_nanosleep, &moment, nullptr) == 0);
  }
  burn();
}

// The classic time-out. The write copies before it blocks, so ticks often find it running.
CASE(times_out_by_alarm) {
  static volatile std::sig_atomic_t alarms = 0;
  struct sigaction action{};
  action.sa_handler = [](int) { alarms = alarms + 1; };
  sigaction(SIGALRM, &action, nullptr);
  constexpr int count = 400;
  std::vector<pid_t> children(count);
  for (pid_t& one : children) {
    if ((one = fork_by_system_call()) == 0) syscall(SYS_exit, syscall(SYS_ppoll, 0, 0, 0, 0, 0));
  }
  int lost = 0;
  for (int round = 0; round < 1500; ++round) {
    const itimerval alarm{{0, 200'000}, {0, 300}};
    const itimerval off{};
    alarms = 0;
    setitimer(ITIMER_REAL, &alarm, nullptr);
    const bool is_too_late = alarms != 0;
    const double start = cpu_seconds();
    waitpid(-1, nullptr, 0);  // looks at each child first
    setitimer(ITIMER_REAL, &off, nullptr);
    lost += alarms > 1 && !is_too_late && cpu_seconds() > start ? 1 : 0;
  }
  for (const pid_t one : children) kill(one, SIGKILL);
  std::printf("%d\n", lost);
}
