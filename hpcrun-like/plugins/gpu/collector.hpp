// The thread that fetches the devices' reports, so that the program's threads need not, and a job that is
// killed keeps its data. It starts with the first use of the GPU.
#pragma once

#include <cstdint>

namespace sonde::gpu {

class Backend {
 public:
  enum class Occasion : std::uint8_t {
    woken,     // there is much to do, or the back end asked
    periodic,  // ten times a second
    ending,    // the process may be about to end, so nothing must be held back
    last,      // the program has called exit
  };

  // Hands what has been completed to the recorder.
  virtual void collect(Occasion occasion) = 0;

  // In the child of a fork, where the parent's devices cannot be used.
  virtual void after_fork() = 0;

 protected:
  ~Backend() = default;
};

// From sonde_plugin_start, in an attempt. `event` is what the user asked for.
void start_core(Backend& backend, const char* event);

// The vendor's library must still be whole when it is last asked, and the handlers of exit run in reverse
// order. So call this whenever the library has set something up.
void collect_at_exit();

// False once that has happened.
bool is_collecting();

// For the core. The caller is inside the runtime, which then leaves the new thread unsampled.
void ensure_collector();

// Safe in a signal handler.
void wake_collector();

}  // namespace sonde::gpu
