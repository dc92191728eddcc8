// Which thread a blocked one waits for, from the futex that it sleeps on and the C library's words around it.
#pragma once

#include "hpcrun-like/helper/blocking_call.hpp"

namespace sonde::runtime {

// All-zero memory is no wait.
class FutexWait {
 public:
  FutexWait() = default;
  explicit FutexWait(const BlockingCall& call);

  // It has no time limit, and only a thread of this process can end it.
  bool is_endless() const { return kind_ != Kind::none; }

  // The id of the thread that holds the lock or is being joined, or 0. A lock may change hands while others
  // sleep on it. Another kind of futex may look like one of these, but hardly with the id of a thread.
  int awaited_thread() const;

 private:
  enum class Kind : std::uint8_t { none, unowned, mutex, inheriting_mutex, shared_mutex, join };

  Kind kind_;
  std::uint32_t value_;
  std::uintptr_t address_;
};

}  // namespace sonde::runtime
