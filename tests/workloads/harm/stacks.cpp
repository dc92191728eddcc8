#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <climits>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "cases.hpp"

namespace {

[[gnu::noinline]] void recurse(int depth) { depth > 0 ? recurse(depth - 1) : burn(); }

void pong(int depth);

[[gnu::noinline]] void ping(int depth) { depth > 0 ? pong(depth - 1) : burn(); }

[[gnu::noinline]] void pong(int depth) { ping(depth); }

[[gnu::noinline]] void coroutine() { burn(); }

// Its frame is found by an expression.
#if defined(__x86_64__)
[[gnu::force_align_arg_pointer]]
#endif
[[gnu::noinline]] void
realigned(int size) {
  alignas(64) volatile char aligned[64];
  auto* sized = static_cast<volatile char*>(__builtin_alloca(size));
  aligned[0] = 0;
  burn();
  sized[0] = aligned[0];
}

}  // namespace

CASE(recurses_deeply) { recurse(100'000); }

CASE(recurses_a_little) { recurse(10); }

CASE(recurses_mutually) { ping(20'000); }

CASE(realigns_its_stack) { realigned(static_cast<int>(std::strlen(self()))); }

CASE(works_in_a_coroutine) {
  std::vector<char> stack(8192);
  ucontext_t caller;
  ucontext_t callee;
  getcontext(&callee);
  callee.uc_stack = {stack.data(), 0, stack.size()};
  callee.uc_link = &caller;
  makecontext(&callee, coroutine, 0);
  CHECK(swapcontext(&caller, &callee) == 0);
}

CASE(generates_code) {
#if defined(__x86_64__)
  constexpr std::uint8_t code[] = {
      0x55, 0x48, 0x89, 0xe5,        // push %rbp; mov %rsp, %rbp
      0xb9, 0x00, 0x00, 0x00, 0x01,  // mov $0x1000000, %ecx
      0xff, 0xc9, 0x75, 0xfc,        // 1: dec %ecx; jnz 1b
      0xff, 0xd7, 0x5d, 0xc3,        // call *%rdi; pop %rbp; ret
  };
#else
  constexpr std::uint32_t code[] = {
      0xa9be7bfd, 0x910003fd,              // stp x29, x30, [sp, #-32]!; mov x29, sp
      0x52a02001, 0x71000421, 0x54ffffe1,  // mov w1, #0x1000000; 1: subs w1, w1, #1; b.ne 1b
      0xd63f0000, 0xa8c27bfd, 0xd65f03c0,  // blr x0; ldp x29, x30, [sp], #32; ret
  };
#endif
  void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(page != MAP_FAILED);
  std::memcpy(page, code, sizeof code);
  __builtin___clear_cache(static_cast<char*>(page), static_cast<char*>(page) + sizeof code);
  reinterpret_cast<void (*)(void (*)())>(page)(burn);
}

CASE(has_the_smallest_stack) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  CHECK(pthread_attr_setstacksize(&attributes, 16384) == 0 ||
        pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
  const auto fill_and_burn = [](void* result) {
    volatile char most_of_it[9000];
    most_of_it[0] = 0;
    burn();
    return most_of_it[0] == 0 ? result : nullptr;
  };
  pthread_t thread = 0;
  CHECK(pthread_create(&thread, &attributes, fill_and_burn, nullptr) == 0 &&
        pthread_join(thread, nullptr) == 0);
}

CASE(reads_the_clock) {
  for (const double end = cpu_seconds() + burn_seconds(); cpu_seconds() < end;) {
    for (int i = 0; i < 1000; ++i) wall_seconds();
  }
}

CASE(works_at_exit) { std::atexit(burn); }
