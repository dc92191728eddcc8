#include "hpcrun-like/site/folders.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>

#include "hpcrun-like/arch/system_call.hpp"

namespace sonde::site {
namespace {

using runtime::system_call;

constexpr unsigned most_links = 16;
// Leaves room for the job's folder and all that is below it.
constexpr std::size_t longest_path = 3000;

uid_t own_user() { return system_call(SYS_geteuid); }

long status_of(const char* path, struct stat& status) {
  return system_call(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW);
}

// Many systems give each user a group of the same number, and have it write to all the user's folders.
bool others_can_write(const struct stat& status) {
  const bool is_own_group = status.st_gid == own_user() && status.st_gid == system_call(SYS_getegid);
  return (status.st_mode & S_IWOTH) != 0 || ((status.st_mode & S_IWGRP) != 0 && !is_own_group);
}

Fault judge_step(const char* path, struct stat& status) {
  if (const long error = status_of(path, status))
    return error == -EACCES ? Fault::unwritable : Fault::missing;
  if (status.st_uid != 0 && status.st_uid != own_user()) return Fault::foreign;
  if (S_ISLNK(status.st_mode)) return Fault::none;
  if (!S_ISDIR(status.st_mode)) return Fault::no_folder;
  return others_can_write(status) && (status.st_mode & S_ISVTX) == 0 ? Fault::open_to_others : Fault::none;
}

void cut(PathText& path, std::size_t size) {
  static constinit PathText start;
  path.assign(start.assign(std::string_view(path.c_str(), size)).view());
}

// Goes on from `path`, which is empty at the root.
Fault walk(std::string_view rest, PathText& path, unsigned& links) {
  if (rest.starts_with('/')) path.assign();
  while (!rest.empty()) {
    const std::string_view name = runtime::take_field(rest, '/');
    if (name.empty()) continue;
    const std::size_t parent_size = path.view().size();
    if (path.append("/", name).view().size() > longest_path) return Fault::missing;
    struct stat status{};
    if (const Fault fault = judge_step(path.c_str(), status); fault != Fault::none) return fault;
    if (!S_ISLNK(status.st_mode)) continue;
    char target[1024];
    const long size = system_call(SYS_readlinkat, AT_FDCWD, path.c_str(), target, sizeof target);
    if (size <= 0 || size == sizeof target || ++links > most_links) return Fault::missing;
    cut(path, parent_size);
    const Fault fault = walk({target, static_cast<std::size_t>(size)}, path, links);
    if (fault != Fault::none) return fault;
  }
  return Fault::none;
}

bool is_full(const char* path) {
  struct statfs status{};
  // Some file systems state no size, and some no count of files.
  return system_call(SYS_statfs, path, &status) == 0 &&
         ((status.f_blocks > 0 && status.f_bavail * status.f_bsize < least_free_bytes) ||
          (status.f_files > 0 && status.f_ffree == 0));
}

}  // namespace

Fault find_directory(std::string_view absolute, PathText& path) {
  unsigned links = 0;
  if (!absolute.starts_with('/')) return Fault::missing;
  if (const Fault fault = walk(absolute, path, links); fault != Fault::none) return fault;
  return is_full(path.c_str()) ? Fault::full : Fault::none;
}

Fault claim_folder(const char* path, IfMissing if_missing) {
  struct stat status{};
  long error = status_of(path, status);
  if (error == -ENOENT && if_missing == IfMissing::leave) return Fault::missing;
  if (error == -ENOENT) {
    system_call(SYS_mkdirat, AT_FDCWD, path, S_IRWXU);
    // Another rank, or another user, may have been faster.
    error = status_of(path, status);
  }
  if (error != 0) return Fault::unwritable;
  if (status.st_uid != own_user()) return Fault::foreign;
  if (!S_ISDIR(status.st_mode)) return Fault::no_folder;
  // Closing it now would not remove what others have put there.
  if (others_can_write(status)) return Fault::open_to_others;
  if ((status.st_mode & ACCESSPERMS) != S_IRWXU) {
    system_call(SYS_fchmodat, AT_FDCWD, path, S_IRWXU);
    if (status_of(path, status) != 0 || (status.st_mode & ACCESSPERMS) != S_IRWXU)
      return Fault::open_to_others;
  }
  return system_call(SYS_faccessat, AT_FDCWD, path, W_OK) == 0 ? Fault::none : Fault::unwritable;
}

Fault claim_users_folder(std::string_view directory, PathText& path, IfMissing if_missing) {
  if (const Fault fault = find_directory(directory, path); fault != Fault::none) return fault;
  const bool is_writable = system_call(SYS_faccessat, AT_FDCWD, path.c_str(), W_OK) == 0;
  const Fault fault = claim_folder(path.append("/", own_user()).c_str(), if_missing);
  return fault != Fault::missing ? fault : is_writable ? Fault::none : Fault::unwritable;
}

}  // namespace sonde::site
