#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cfenv>
#include <cstdlib>
#include <thread>

#include "cases.hpp"

CASE(closes_all_descriptors) {
  for (int descriptor = 3; descriptor < 1024; ++descriptor) close(descriptor);
  for (int expected = 3; expected < 40; ++expected) CHECK(open("own", O_RDWR | O_CREAT, 0666) == expected);
  std::thread(burn).join();
  struct stat status{};
  CHECK(fstat(3, &status) == 0 && status.st_size == 0 && dup(0) == 40);
}

CASE(has_no_free_descriptor) {
  const rlimit limit{8, 8};
  CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
  while (dup(0) >= 0) {
  }
  std::thread(burn).join();
}

CASE(changes_directory) {
  CHECK(chdir("/") == 0);
  std::thread(burn).join();
}

CASE(clears_its_environment) {
  CHECK(clearenv() == 0);
  std::thread(burn).join();
}

CASE(traps_floating_point_errors) {
  constexpr int errors = FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW;
  const int trapped = feenableexcept(errors) == 0 ? errors : 0;  // Most AArch64 processors cannot trap.
  CHECK(std::fesetround(FE_UPWARD) == 0);
  std::thread(burn).join();
  CHECK(fegetexcept() == trapped && std::fegetround() == FE_UPWARD);
}

CASE(keeps_errno) {
  errno = EDOM;
  burn();
  CHECK(usleep(1) == 0 && errno == EDOM);
}

CASE(deletes_its_measurements) {
  burn();
  // A binary may be copied there meanwhile.
  CHECK(std::system("until rm -r m 2>/dev/null; do :; done") == 0);
  std::thread(burn).join();
}

CASE(limits_file_sizes) {
  burn();
  const rlimit limit{4096, 4096};
  CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
  std::thread(burn).join();
}

CASE(fills_the_disk) {
  burn();
  const int filler = open("m/filler", O_WRONLY | O_CREAT, 0666);
  static const char block[4096] = {};
  for (int count = 0; write(filler, block, sizeof block) > 0; ++count) CHECK(count < 1000);
  std::thread(burn).join();
}

// Prints the CPU time of the first half, nearly all of which is the kernel's.
CASE(calls_the_kernel) {
  static char block[256 << 10];
  const int zeros = open("/dev/zero", O_RDONLY);
  const double start = cpu_seconds();
  while (cpu_seconds() < start + burn_seconds()) {
    for (int i = 0; i < 500; ++i) CHECK(read(zeros, block, sizeof block) > 0);
  }
  std::printf("%f\n", cpu_seconds() - start);
  burn();
}

// 5000 faults.
[[gnu::noinline]] void touch_pages() {
  const std::size_t page = getpagesize(), size = 5000 * page;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED && madvise(memory, size, MADV_NOHUGEPAGE) == 0);
  for (std::size_t offset = 0; offset < size; offset += page) static_cast<volatile char*>(memory)[offset] = 1;
  munmap(memory, size);
}

CASE(faults_without_pause) {
  for (const double end = cpu_seconds() + 4 * burn_seconds(); cpu_seconds() < end;) touch_pages();
}

[[gnu::noinline]] void touch_page(volatile char* page) { *page = 1; }

[[gnu::noinline]] void fault_below(int depth) {
  if (depth > 0) {
    fault_below(depth - 1);
    asm volatile("");  // keeps the call from becoming a jump
    return;
  }
  const std::size_t page = getpagesize(), size = 200 * page;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED && madvise(memory, size, MADV_NOHUGEPAGE) == 0);
  for (std::size_t offset = 0; offset < size; offset += page) {
    touch_page(static_cast<char*>(memory) + offset);
    for (const double end = wall_seconds() + 2e-3; wall_seconds() < end;) continue;
  }
}

// 200 faults, far enough apart for each to be a sample, at a depth that makes samples slow.
CASE(faults_now_and_then) { fault_below(3000); }

CASE(faults_everywhere) {
  const auto work = [] {
    touch_pages();
    burn();
  };
  const pid_t child = fork();
  work();
  if (child == 0) _exit(0);
  std::thread(work).join();
  expect_success_of(child);
}

// All that could make Sonde need a descriptor: threads, new code, a failed exec, a namespace.
CASE(holds_a_file_open) {
  const int low = open("mount/file", O_RDWR);
  const int high = fcntl(low, F_DUPFD, 200);
  CHECK(low >= 0 && high >= 0);
  std::thread([] {
    usleep(20'000);
    burn();
  }).join();
  CHECK(execl("/nonexistent", "x", nullptr) == -1 && unshare(CLONE_FS) == 0 && setuid(getuid()) == 0);
  burn();
  CHECK(unshare(CLONE_VM) == 0);  // for which the helper must go
  CHECK(close(low) == 0 && close(high) == 0);
}
