// What the GPU programs share. Each runs the case that its first argument names, and prints what it knows of
// itself as lines of `NAME VALUE`, for the tests to compare with the profile.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <string>

// A function that keeps its name and its frame.
#define STEP extern "C" [[gnu::noinline]]

inline void keep_frame() { asm volatile(""); }

inline double seconds_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

inline double wall_seconds() { return seconds_on(CLOCK_MONOTONIC); }

inline void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::_Exit(3);
}

inline std::map<std::string, double> facts;

inline void print_facts() {
  for (const auto& [name, value] : facts) std::printf("%s %.9f\n", name.c_str(), value);
  std::fflush(stdout);
}

// Adds the wall time of its scope to a fact.
class Timed {
 public:
  explicit Timed(const char* name) : total_(facts[name]) {}
  Timed(const Timed&) = delete;
  ~Timed() { total_ += wall_seconds() - start_; }

 private:
  double& total_;
  double start_ = wall_seconds();
};

[[gnu::always_inline]] inline void compute_for(double cpu_seconds) {
  const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + cpu_seconds;
  while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (int i = 0; i < 20000; ++i) asm volatile("");
  }
}

// No sample tells of a time in which the whole process stands still, or of what holds the thread up as the
// gap ends. `unsampled` is the most that these can be.
[[gnu::always_inline]] inline void compute_through_gap(double cpu_seconds) {
  constexpr double slice = 0.01, stall = 0.1;
  const double cpu_start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
  for (long left = std::lround(cpu_seconds / slice); left > 0; --left) {
    const double start = wall_seconds();
    compute_for(slice);
    const double held_up = wall_seconds() - start - slice;
    if (held_up > stall || left == 1) facts["unsampled"] += held_up;
  }
  facts["computed"] += seconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu_start;
}

inline void sleep_for(double seconds) {
  const auto whole = static_cast<time_t>(seconds);
  const timespec time{whole, static_cast<long>((seconds - static_cast<double>(whole)) * 1e9)};
  nanosleep(&time, nullptr);
}

inline long count_argument(char** arguments, long usual) {
  return arguments[2] != nullptr ? std::atol(arguments[2]) : usual;
}

inline int run_case(char** arguments, const std::map<std::string, void (*)(char**)>& cases) {
  const auto found = cases.find(arguments[1] != nullptr ? arguments[1] : "");
  expect(found != cases.end(), "the first argument names a case");
  found->second(arguments);
  print_facts();
  return 0;
}
