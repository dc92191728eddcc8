#include "common/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "common/environment.hpp"
#include "common/error.hpp"
#include "common/text.hpp"

namespace sonde {

namespace fs = std::filesystem;

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::string read_all(const Descriptor& file, const std::string& name) {
  std::string content;
  std::array<char, 16384> buffer;
  for (;;) {
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count == 0) return content;
    if (count > 0) content.append(buffer.data(), count);
    if (count < 0 && errno != EINTR) throw system_error("cannot read " + name, errno);
  }
}

std::string read_file(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw system_error("cannot read " + path.string(), errno);
  return read_all(file, path);
}

void write_file(const fs::path& path, std::string_view content) {
  const fs::path temporary = temporary_name(path);
  const int file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  int error = file < 0 ? errno : 0;
  while (error == 0 && !content.empty()) {
    const ssize_t count = write(file, content.data(), content.size());
    if (count >= 0) content.remove_prefix(count);
    if (count < 0 && errno != EINTR) error = errno;
  }
  // Network file systems report a full disk when the file is closed.
  if (file >= 0 && close(file) != 0 && error == 0) error = errno;
  if (error == 0 && rename(temporary.c_str(), path.c_str()) != 0) error = errno;
  if (error == 0) return;
  unlink(temporary.c_str());
  throw system_error("cannot write " + path.string(), error);
}

fs::path temporary_name(const fs::path& path) {
  std::array<std::uint8_t, 6> random{};
  if (getentropy(random.data(), random.size()) != 0) throw system_error("cannot get random bytes", errno);
  return path.parent_path() / ("." + path.filename().string().substr(0, 200) + ".part-" + to_hex(random));
}

fs::path cache_directory(std::string_view part) {
  fs::path root = variable("XDG_CACHE_HOME");
  if (!root.is_absolute()) root = fs::path(variable("HOME")) / ".cache";
  if (!root.is_absolute()) return {};
  fs::path directory = root / "sonde" / part;
  std::error_code error;
  fs::create_directories(directory, error);
  return access(directory.c_str(), W_OK | X_OK) == 0 ? directory : fs::path();
}

}  // namespace sonde
