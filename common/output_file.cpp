#include "common/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "common/access.hpp"
#include "common/error.hpp"

namespace sonde {

namespace fs = std::filesystem;

namespace {

// Such as /proc/1234/fd/1. It is a link, but not to a name that could be replaced.
bool is_open_file(const fs::path& path) {
  return path.native().starts_with("/proc/") && path.parent_path().filename() == "fd";
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return path == "-" || fs::is_other(path, ignored) || is_open_file(follow_links(path));
}

}  // namespace

fs::path follow_links(const fs::path& path) {
  // The kernel has the last word on loops, and on which links may be followed.
  if (access(path.c_str(), F_OK) != 0 && (errno == ELOOP || errno == EACCES))
    throw system_error("cannot write " + path.string(), errno);
  std::error_code ignored;
  for (fs::path place = fs::absolute(path);; place = place.parent_path() / fs::read_symlink(place)) {
    if (const fs::path parent = fs::canonical(place.parent_path(), ignored); !parent.empty())
      place = parent / place.filename();
    if (is_open_file(place) || !fs::is_symlink(place, ignored)) return place;
  }
}

bool replaces_a_file(const fs::path& path) {
  std::error_code ignored;
  return !is_stream(path) && fs::is_regular_file(path, ignored);
}

OutputFile::OutputFile(const fs::path& path, Readers readers)
    : name_(path == "-" ? "to standard output" : path.string()) {
  const auto take = [&](int number) {
    if (number < 0) throw system_error("cannot write " + name_, errno);
    file_ = Descriptor(number);
  };
  if (path.empty()) throw Error("the name of the output is empty");
  if (is_stream(path)) {
    take(path == "-" ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                     : open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    return;
  }
  target_ = follow_links(path);
  std::error_code ignored;
  if (fs::is_directory(target_, ignored)) throw system_error("cannot write " + name_, EISDIR);
  const bool starts_private = readers == Readers::user_only || fs::exists(target_, ignored);
  temporary_.emplace(target_, [&](const fs::path& name) {
    take(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, starts_private ? 0600 : 0666));
  });
  if (readers == Readers::as_usual) inherit_access(temporary_->path(), target_);
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
    if (count >= 0) bytes.remove_prefix(count);
    if (count < 0 && errno != EINTR) throw system_error("cannot write " + name_, errno);
  }
}

void OutputFile::finish() {
  // Network file systems report a full disk when the file is closed.
  if (close(file_.release()) != 0) throw system_error("cannot write " + name_, errno);
  if (!temporary_) return;
  without_interruption([&] {
    if (rename(temporary_->path().c_str(), target_.c_str()) != 0)
      throw system_error("cannot write " + name_, errno);
  });
  temporary_.reset();
}

}  // namespace sonde
