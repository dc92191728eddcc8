// Things that programs do and profilers break. `harm NAME` does one, and fails if it sees anything unusual.
// Each also spends a known time in `burn`, for the test to find in the profile.
#pragma once

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>

#define CHECK(condition) check(static_cast<bool>(condition), #condition, __FILE__, __LINE__)

#define CASE(name)                                        \
  void name();                                            \
  const bool name##_is_listed = add_case(#name, &(name)); \
  [[gnu::noinline]] void name()

void check(bool holds, const char* condition, const char* file, int line);
bool add_case(const char* name, void (*body)());

// 0.1 CPU seconds, unless HARM_SECONDS says otherwise.
double burn_seconds();
void burn();

double cpu_seconds();
double wall_seconds();

// This program's path, and that of a file beside it.
const char* self();
std::string beside_self(const char* name);

// The C library does not learn of this child. Not every processor has SYS_fork.
int fork_by_system_call();

void expect_success_of(int child);
