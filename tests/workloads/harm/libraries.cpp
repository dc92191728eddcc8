#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <atomic>
#include <stdexcept>
#include <thread>
#include <vector>

#include "cases.hpp"

extern "C" int give_early_thread_work(void (*work)());

namespace {

// Returns where the function was.
void* call_in(const char* library, const char* function, void (*work)()) {
  void* handle = dlopen(beside_self(library).c_str(), RTLD_NOW);
  CHECK(handle);
  void* address = dlsym(handle, function);
  reinterpret_cast<void (*)(void (*)())>(address)(work);
  CHECK(dlclose(handle) == 0);
  return address;
}

void spin_briefly() {
  for (int i = 0; i < 50'000; ++i) asm volatile("");
}

[[gnu::noinline]] void fail_deeply(int depth) {
  const std::vector<int> to_clean_up(100 + depth);
  if (depth == 0) throw std::runtime_error("expected");
  if (depth > 0) fail_deeply(depth - 1);
}

void use_the_loaders_locks(int round) {
  bool caught = false;
  try {
    fail_deeply(5);
  } catch (const std::runtime_error&) {
    caught = true;
  }
  CHECK(caught);
  dl_iterate_phdr([](dl_phdr_info*, std::size_t, void*) { return 0; }, nullptr);
  round % 2 == 0 ? call_in("libharm_a.so", "work_a", spin_briefly)
                 : call_in("libharm_b.so", "work_b", spin_briefly);
}

}  // namespace

CASE(loader_churn) {
  std::atomic<bool> done = false;
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int number = 0; number < 4; ++number) {
    threads.emplace_back([&done, number] {
      const double end = cpu_seconds() + burn_seconds() / 2;
      for (int round = number; cpu_seconds() < end && !done; ++round) use_the_loaders_locks(round);
    });
  }
  burn();
  done = true;
}

CASE(address_reuse) {
  CHECK(dlerror() == nullptr);
  // Another mapping may take the gap at first.
  void* previous = call_in("libharm_a.so", "work_a", burn);
  for (void* address = nullptr; (address = call_in("libharm_a.so", "work_a", spin_briefly)) != previous;)
    previous = address;
  const bool reused = call_in("libharm_b.so", "work_b", burn) == previous;
  std::puts(reused ? "reused" : "moved");
}

CASE(thread_from_constructor) { CHECK(give_early_thread_work(burn) == 0); }

namespace {

void burn_in_thread_of(void* library) {
  CHECK(library != nullptr);
  reinterpret_cast<void (*)(void (*)())>(dlsym(library, "run_in_thread"))([] {
    usleep(100'000);  // for the helper to find the thread
    burn();
  });
}

}  // namespace

CASE(starts_a_thread_under_deepbind) {
  burn_in_thread_of(dlopen(beside_self("libharm_threads.so").c_str(), RTLD_NOW | RTLD_DEEPBIND));
}

CASE(starts_a_thread_in_another_namespace) {
  burn_in_thread_of(dlmopen(LM_ID_NEWLM, beside_self("libharm_threads.so").c_str(), RTLD_NOW));
}

CASE(loads_by_a_relative_name) {
  CHECK(chdir(beside_self("").c_str()) == 0);
  void* library = dlopen("./libharm_threads.so", RTLD_NOW);
  CHECK(chdir("/") == 0);
  burn_in_thread_of(library);
}

// The helper reads the stacks of threads that are about to end, and the tables of a library that is about to
// go.
CASE(blocks_while_threads_and_libraries_go) {
  const auto nap_in_library = [] {
    for (int round = 0; round < 10; ++round) {
      void* library =
          dlopen(beside_self("libharm_threads.so").c_str(), RTLD_NOW | (round % 2 * RTLD_DEEPBIND));
      CHECK(library != nullptr);
      reinterpret_cast<void (*)(void (*)())>(dlsym(library, "run_in_thread"))([] { usleep(400); });
      CHECK(dlclose(library) == 0);
    }
  };
  const std::jthread first(nap_in_library);
  const std::jthread second(nap_in_library);
  burn();
}
