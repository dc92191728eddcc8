#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <ctime>
#include <map>

#include "cases.hpp"

namespace {

const double seconds_to_burn =
    std::getenv("HARM_SECONDS") != nullptr ? std::atof(std::getenv("HARM_SECONDS")) : 0.1;
char own_path[4096];

std::map<std::string, void (*)()>& cases() {
  static std::map<std::string, void (*)()> all;
  return all;
}

double seconds_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

}  // namespace

void check(bool holds, const char* condition, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: %s does not hold (errno: %s)\n", file, line, condition, std::strerror(errno));
  _exit(99);
}

bool add_case(const char* name, void (*body)()) { return cases().emplace(name, body).second; }

double cpu_seconds() { return seconds_on(CLOCK_THREAD_CPUTIME_ID); }
double wall_seconds() { return seconds_on(CLOCK_MONOTONIC); }
double burn_seconds() { return seconds_to_burn; }

// It asks for the CPU time seldom. On a busy machine each question lets the kernel switch threads between
// ticks, and a thread that no tick finds is not sampled.
[[gnu::noinline]] void burn() {
  const double end = cpu_seconds() + seconds_to_burn;
  for (double left = seconds_to_burn; left > 0; left = end - cpu_seconds()) {
    for (const double pause = wall_seconds() + left; wall_seconds() < pause;) {
      for (int i = 0; i < 100'000; ++i) asm volatile("");
    }
  }
}

const char* self() { return own_path; }

std::string beside_self(const char* name) {
  const std::string path = own_path;
  return path.substr(0, path.rfind('/') + 1) + name;
}

int fork_by_system_call() { return static_cast<int>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)); }

void expect_success_of(int child) {
  int status = -1;
  CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

CASE(plain) { burn(); }

int main(int argc, char** argv) {
  CHECK(errno == 0);
  CHECK(argc == 2 && cases().contains(argv[1]) &&
        readlink("/proc/self/exe", own_path, sizeof own_path - 1) > 0);
  cases()[argv[1]]();
}
