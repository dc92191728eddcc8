// Sonde's one thread. It owns all of Sonde's descriptors, writes the file and looks at blocked threads.
//
// Programs close all descriptors, use them all up, and count on getting the lowest free one. So the helper
// has a table of its own. Making one closes copies of the program's descriptors, which drivers such as
// XPMEM's and Lustre's act on, so that happens once, before the program runs.
//
// The C library does not know of the thread: it stays in its single-threaded mode, and the process still
// exits when the program's last thread ends. So the helper's code calls nothing in it, and has no
// thread-local storage. It sends no signal, and the signal handler never waits for it.
#pragma once

#include <cstdint>
#include <string_view>

namespace sonde::runtime {

// Also in the child of a fork, after forget_helper.
void start_helper();
void forget_helper();

// For calls that the kernel refuses to a process with a second thread. Returns when it no longer counts this
// one. True if there was one.
bool stop_helper();

// Tells the report what is lost without it.
void note_absent_helper(std::string_view cause);

// Runs `work` on the helper, and waits for it. With no helper the caller does the work, on borrowed
// descriptors.
void run_on_helper(void (*work)(void*), void* argument);

// The same for a process that is dying: it waits no longer than this, and with no helper does nothing.
void run_on_helper_within(std::uint64_t longest_ns, void (*work)(void*));

template <class Work>
void on_helper(Work work) {
  run_on_helper([](void* argument) { (*static_cast<Work*>(argument))(); }, &work);
}

// 0 if there is none.
int helper_id();

// Of all the helpers that the process has had.
std::uint64_t helper_cpu_ns();

// What the helper has in place of thread-local storage.
std::uintptr_t helper_thread_pointer();

}  // namespace sonde::runtime
