// Programs on which a sampler can be biased. Each prints the true CPU seconds of `first` and `second`.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "cases.hpp"

namespace {

using Work = void (*)();

std::atomic<long> first_ns = 0;
std::atomic<long> second_ns = 0;
double deadline = 0;

// Without a system call, which would let the scheduler and the tick in at chosen moments.
void count_to(long count) {
  for (long i = 0; i < count; ++i) asm volatile("");
}

void spin_until_deadline() {
  while (wall_seconds() < deadline) count_to(200);
}

void fault_pages() {
  constexpr std::size_t size = 200 * 4096;
  auto* memory = static_cast<char*>(mmap(nullptr, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  CHECK(memory != MAP_FAILED && madvise(memory, size, MADV_NOHUGEPAGE) == 0);
  for (std::size_t offset = 0; offset < size; offset += 4096) static_cast<volatile char*>(memory)[offset] = 1;
  munmap(memory, size);
}

void read_zeros() {
  static const int zeros = open("/dev/zero", O_RDONLY);
  static char block[1 << 20];
  for (int i = 0; i < 10; ++i) CHECK(read(zeros, block, sizeof block) > 0);
}

// A string instruction looks like a fault to the signal that interrupts it.
void copy_strings() {
  static char from[4 << 20], to[4 << 20];
#if defined(__x86_64__)
  void* source = from;
  void* target = to;
  std::size_t size = sizeof to;
  asm volatile("rep movsb" : "+S"(source), "+D"(target), "+c"(size) : : "memory");
#else
  std::memcpy(to, from, sizeof to);
  asm volatile("" : : "r"(to), "r"(from) : "memory");
#endif
}

void compute() { count_to(1'000'000 + std::rand() % 500'000); }

[[gnu::noinline]] void first(Work work) {
  const double start = cpu_seconds();
  work();
  first_ns += static_cast<long>(1e9 * (cpu_seconds() - start));
}

[[gnu::noinline]] void second(Work work) {
  const double start = cpu_seconds();
  work();
  second_ns += static_cast<long>(1e9 * (cpu_seconds() - start));
}

template <class Step>
void repeat(Step step) {
  while (static_cast<double>(first_ns + second_ns) < 1e9 * burn_seconds()) step();
  std::printf("%f %f\n", 1e-9 * static_cast<double>(first_ns), 1e-9 * static_cast<double>(second_ns));
}

}  // namespace

// A quarter of each step of HARM_STEP microseconds is in `first`.
CASE(keeps_pace) {
  const double step = 1e-6 * std::atof(std::getenv("HARM_STEP"));
  deadline = wall_seconds();
  repeat([&] {
    deadline += step / 4;
    first(spin_until_deadline);
    deadline += step * 3 / 4;
    second(spin_until_deadline);
  });
}

CASE(faults_and_computes) {
  repeat([] {
    first(fault_pages);
    second(compute);
  });
}

CASE(faults_and_reads) {
  repeat([] {
    first(fault_pages);
    second(read_zeros);
  });
}

CASE(copies_and_reads) {
  repeat([] {
    first(copy_strings);
    second(read_zeros);
  });
}

#if defined(__x86_64__)
// Like a flood of interrupts, a 32-bit system call leaves no mark in the registers.
CASE(stays_in_the_kernel_unmarked) {
  constexpr int size = 256 << 20, madvise_call = 219, populate_for_writing = 23;
  CHECK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
  static void* block = mmap(nullptr, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
  repeat([] {
    first([] {
      int result = madvise_call;
      asm volatile("int $0x80"
                   : "+a"(result)
                   : "b"(block), "c"(size), "d"(populate_for_writing)
                   : "r8", "r9", "r10", "r11");
      CHECK(result == 0);
    });
    second([] { CHECK(madvise(block, size, MADV_DONTNEED) == 0); });
  });
}
#endif

CASE(has_brief_and_longer_threads) {
  repeat([] {
    std::thread(first, [] { count_to(300'000); }).join();
    std::thread(second, [] { count_to(2'700'000); }).join();
  });
}

// Each lives about as long as the ticks take to hand over to the task clock.
CASE(has_threads_of_a_few_periods) {
  repeat([] {
    std::thread([] {
      deadline = wall_seconds() + 0.009;
      second(spin_until_deadline);
      deadline += 0.003;
      first(spin_until_deadline);
    }).join();
  });
}
