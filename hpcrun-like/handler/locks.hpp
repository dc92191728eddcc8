// Who holds a mutex that others wait for, found with no lock's function intercepted.
//
// The helper sees a thread asleep on a futex, and lists its address. A mutex of the C library's holds its
// owner's id beside that word. So while the list is not empty, each sample and each look reads the listed
// mutexes, and one that has waiters and names this thread is charged to the thread's call path.
#pragma once

#include "hpcrun-like/handler/thread.hpp"

namespace sonde::runtime {

// The futex word of a mutex that is held and has waiters.
inline constexpr std::uint32_t contended_mutex = 2;

// On the helper thread. The address stays listed for a while.
void list_awaited_mutex(std::uintptr_t address, std::uint64_t now);

bool holds_awaited_mutex(int thread_id, std::uint64_t now);

// The caller holds the thread.
void charge_holding(Thread& thread, Item item, std::uint64_t ns);

}  // namespace sonde::runtime
