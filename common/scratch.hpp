// Unfinished work, which is never left lying. It has a hidden name that says which process made it:
// `.NAME.part-HOST-PID-RANDOM`. It goes when its object does, on a signal, and after SIGKILL when Sonde next
// writes into that folder from that host.
#pragma once

#include <filesystem>
#include <functional>

namespace sonde {

// Makes SIGINT, SIGTERM and SIGHUP remove all unfinished work before they end the process, and makes a file
// size limit an error like a full disk.
void clean_up_on_signals();

// Runs steps that must not be left half done. Those signals wait until it returns.
void without_interruption(const std::function<void()>& steps);

// Owns a temporary name, and whatever is there.
class ScratchPath {
 public:
  // `create` makes the file or folder, or throws.
  ScratchPath(const std::filesystem::path& beside,
              const std::function<void(const std::filesystem::path&)>& create);
  ScratchPath(const ScratchPath&) = delete;
  ScratchPath& operator=(const ScratchPath&) = delete;
  ~ScratchPath();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// A folder that only this user can enter.
class ScratchDirectory : public ScratchPath {
 public:
  explicit ScratchDirectory(const std::filesystem::path& beside);

  std::filesystem::path operator/(const std::filesystem::path& name) const { return path() / name; }
};

// A name beside `path` that no other process or thread, on any host, is using.
std::filesystem::path temporary_name(const std::filesystem::path& path);
bool is_temporary_name(const std::filesystem::path& path);

}  // namespace sonde
