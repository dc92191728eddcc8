#pragma once

#include <cerrno>

#include "hpcrun-like/runtime/plugin_api.hpp"

namespace sonde::runtime {

// The calling thread's stay in Sonde. Samples wait meanwhile. What it allocates or writes, and the threads
// that it starts, are not measured. errno is put back at the end.
class InsideSonde {
 public:
  InsideSonde() = default;
  InsideSonde(const InsideSonde&) = delete;
  ~InsideSonde() {
    if (thread_ != nullptr) sonde_runtime_leave(thread_);
    errno = saved_errno_;
  }

  // Null if the thread is not measured, or was in Sonde already.
  Thread* thread() const { return thread_; }

 private:
  int saved_errno_ = errno;
  Thread* thread_ = sonde_runtime_enter();
};

}  // namespace sonde::runtime
