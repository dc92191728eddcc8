// File work that the program cannot see or disturb.
//
// Programs close all descriptors, use them all up, and count on getting the lowest free one. So Sonde holds
// none. When it needs one, a short-lived thread with a descriptor table of its own does the work while the
// caller waits. The C library does not know of these threads: their code must not touch thread-local storage.
#pragma once

#include <fcntl.h>

#include <atomic>
#include <string_view>

#include "hpcrun-like/handler/system.hpp"
#include "hpcrun-like/handler/text.hpp"

namespace sonde::runtime {

// While this is set nothing else runs in the process, and the work is done directly.
inline bool starting_alone = false;

void run_privately(void (*work)(void*), void* argument);

template <class Work>
void privately(Work work) {
  run_privately([](void* argument) { (*static_cast<Work*>(argument))(); }, &work);
}

// Starts a lasting thread of that kind, with all signals blocked. `id` holds its id until it ends.
bool start_private_thread(void (*work)(void*), char* stack_top, std::atomic<int>& id);

// A descriptor in a private task. A negative one is the error.
class PrivateFile {
 public:
  explicit PrivateFile(long number) : number_(static_cast<int>(number)) {}
  PrivateFile(const char* path, int flags)
      : PrivateFile(system_call(SYS_open, path, flags | O_CLOEXEC, 0666)) {}
  PrivateFile(const PrivateFile&) = delete;
  ~PrivateFile() {
    if (number_ >= 0) system_call(SYS_close, number_);
  }

  int get() const { return number_; }
  int error() const { return number_ < 0 ? -number_ : 0; }

 private:
  int number_;
};

// Calls `visit` with each line of a file until it returns false. A line must fit the buffer.
template <std::size_t Size, class Visit>
void for_each_line(const char* path, char (&buffer)[Size], Visit visit) {
  const PrivateFile file(path, O_RDONLY);
  std::size_t kept = 0;
  for (long count = 0; (count = system_call(SYS_read, file.get(), buffer + kept, Size - kept)) > 0;) {
    std::string_view text(buffer, kept + count);
    while (text.find('\n') != std::string_view::npos) {
      if (!visit(take_field(text, '\n'))) return;
    }
    kept = text.size() < Size ? text.size() : 0;
    std::copy_n(text.begin(), kept, buffer);
  }
}

// A number in /proc/self/status, such as "VmHWM"; 0 if it cannot be read.
std::uint64_t read_status_number(std::string_view key);

}  // namespace sonde::runtime
