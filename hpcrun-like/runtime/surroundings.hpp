// What kind of process the runtime finds itself in.
#pragma once

#include <cstdint>

namespace sonde::runtime {

// The address of the program's ELF header.
std::uintptr_t program_header();

bool is_go_program();

// Valgrind runs all threads on one, with descriptors of its own, so the helper cannot have a table to itself.
bool is_under_valgrind();

// False under a seccomp filter that the launcher has not tried, which might answer by killing the process.
bool may_use_task_clock();

}  // namespace sonde::runtime
