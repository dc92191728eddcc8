#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <vector>

#include "cases.hpp"

namespace {

char* const* words_for(const char* name) {
  static const char* words[] = {self(), nullptr, nullptr};
  words[1] = name;
  return const_cast<char* const*>(words);
}

void fork_and_wait(void (*work)()) {
  const pid_t child = fork();
  if (child == 0) {
    work();
    _exit(0);
  }
  expect_success_of(child);
}

}  // namespace

CASE(forks) { fork_and_wait(burn); }

CASE(forks_idle_children) {
  for (int i = 0; i < 3; ++i) fork_and_wait([] {});
  burn();
}

CASE(forks_when_large) {
  constexpr std::size_t size = 128 << 20;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED && madvise(memory, size, MADV_NOHUGEPAGE) == 0);
  std::memset(memory, 1, size);
  fork_and_wait(burn);
}

CASE(forks_among_threads) {
  std::atomic<bool> done = false;
  const auto allocate = [&] {
    for (const double end = cpu_seconds() + burn_seconds(); !done && cpu_seconds() < end;) {
      std::vector<char> block(5000);
      asm volatile("" : : "r"(block.data()));
    }
  };
  const std::jthread first(allocate);
  const std::jthread second(allocate);
  for (int i = 0; i < 5; ++i) fork_and_wait([] {});
  std::thread([] { fork_and_wait([] { std::thread(burn).join(); }); }).join();
  done = true;
}

CASE(forks_by_system_call) {
  const pid_t child = fork_by_system_call();
  if (child == 0) {
    usleep(20'000);
    std::exit(0);
  }
  expect_success_of(child);
  burn();
}

CASE(vforks) {
  char* const* words = words_for("plain");
  for (const char* path : {"/nonexistent", self()}) {
    const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions)
    if (child == 0) {
      signal(SIGURG, SIG_DFL);
      execv(path, words);
      _exit(0);
    }
    expect_success_of(child);
  }
  burn();
}

CASE(spawns) {
  pid_t child = 0;
  CHECK(posix_spawn(&child, "/nonexistent", nullptr, nullptr, words_for("plain"), environ) == ENOENT);
  CHECK(posix_spawn(&child, self(), nullptr, nullptr, words_for("plain"), environ) == 0);
  expect_success_of(child);
}

CASE(uses_the_shell) {
  CHECK(setenv("SELF", self(), 1) == 0);
  CHECK(std::system("\"$SELF\" plain") == 0);
  std::FILE* output = popen("\"$SELF\" plain; echo x", "r");
  CHECK(output != nullptr && std::fgetc(output) == 'x' && std::fgetc(output) == '\n' && pclose(output) == 0);
}

CASE(execs) {
  burn();
  execl(self(), self(), "plain", nullptr);
  CHECK(false);
}

CASE(execs_with_no_environment) {
  char* none[] = {nullptr};
  execle(self(), self(), "plain", nullptr, none);
  CHECK(false);
}

CASE(fails_to_exec) {
  CHECK(execlp("no-such-program", "x", nullptr) == -1 && errno == ENOENT);
  burn();
}

CASE(child_fails_to_exec) {
  fork_and_wait([] {
    usleep(1);
    fails_to_exec();
  });
}

CASE(unshares) {
  CHECK(unshare(CLONE_VM) == 0);  // refused to a process with other threads
  CHECK(syscall(SYS_unshare, CLONE_VM) == 0);
  CHECK(syscall(SYS_unshare, -1) == -1 && errno == EINVAL);
  burn();
}
