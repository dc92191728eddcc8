// The states of all threads.
#pragma once

#include "hpcrun-like/handler/thread.hpp"

namespace sonde::runtime {

inline constinit std::atomic<Thread*> first_thread = nullptr;

// Counts the starts and ends of threads, and their requests, so that the helper need not search for them.
inline constinit std::atomic<std::uint32_t> thread_events = 0;

// Threads that have been created and do not know their ids yet.
inline constinit std::atomic<std::uint32_t> unborn_threads = 0;

// Those that have a state and an id, apart from the main one.
inline constinit std::atomic<std::uint32_t> known_threads = 0;

// The most that the kernel pushes for a signal. It grows with the processor's vectors.
inline constinit std::size_t signal_frame_size = 0;

template <class Visit>
void for_each_thread(Visit visit) {
  for (Thread* thread = first_thread; thread != nullptr; thread = thread->next) visit(*thread);
}

// For a thread with this much stack, if that is known. Null if there is no memory.
Thread* acquire_state(std::size_t stack_size = ~std::size_t{0});

// Clears what an earlier thread has left.
void prepare_state(Thread& thread, measurement::Entry entry, unwind::Range stack,
                   std::uintptr_t thread_pointer);

// In the child of a fork: empties every profile.
void forget_profiles();

// An id that no other profile of the process has.
std::uint32_t next_profile_id();

}  // namespace sonde::runtime
