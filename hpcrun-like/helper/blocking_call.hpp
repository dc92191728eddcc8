// What a blocked thread is waiting for, from what the kernel shows of it.
#pragma once

#include <optional>
#include <string_view>

#include "common/schema/time.hpp"

namespace sonde::runtime {

struct BlockingCall {
  long number;  // -1 in a page fault
  std::uint64_t arguments[6];
  std::uint64_t sp;
  std::uint64_t pc;
};

// From /proc/self/task/TID/syscall. None if the thread can run.
std::optional<BlockingCall> parse_blocking_call(std::string_view line);

// The address of what may be a mutex that the call waits for, or 0.
std::uintptr_t awaited_mutex(const BlockingCall& call);

// On the helper thread.
schema::TimePart classify(const BlockingCall& call, int thread_id);

}  // namespace sonde::runtime
