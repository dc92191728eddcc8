#include "common/access.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <string>

namespace sonde {

namespace fs = std::filesystem;

namespace {

constexpr char acl_attribute[] = "system.posix_acl_access";
constexpr auto same_owner = static_cast<uid_t>(-1);
constexpr auto same_group = static_cast<gid_t>(-1);

std::string acl_of(const fs::path& path) {
  std::string acl(std::max<ssize_t>(getxattr(path.c_str(), acl_attribute, nullptr, 0), 0), 0);
  if (!acl.empty()) getxattr(path.c_str(), acl_attribute, acl.data(), acl.size());
  return acl;
}

}  // namespace

Audience audience_of(const fs::path& file) {
  std::error_code error;
  fs::path path = fs::canonical(file, error);
  Audience audience{Audience::Kind::everyone};
  for (mode_t needed = S_IROTH;; needed = S_IXOTH, path = path.parent_path()) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !acl_of(path).empty()) return {};
    if ((status.st_mode & needed << 3) == 0) return {};
    if ((status.st_mode & needed) == 0) {
      if (audience.kind == Audience::Kind::group && audience.group != status.st_gid) return {};
      audience = {Audience::Kind::group, status.st_gid};
    }
    if (!path.has_relative_path()) return audience;
  }
}

// File systems without modes refuse these calls, and have nothing to restrict.
void restrict_to(const fs::path& copy, const Audience& audience) {
  struct stat status{};
  if (audience.kind == Audience::Kind::everyone || stat(copy.c_str(), &status) != 0) return;
  removexattr(copy.c_str(), acl_attribute);
  const bool has_group =
      audience.kind == Audience::Kind::group && chown(copy.c_str(), same_owner, audience.group) == 0;
  chmod(copy.c_str(), status.st_mode & (has_group ? S_IRWXU | S_IRWXG : S_IRWXU));
}

void inherit_access(const fs::path& file, const fs::path& old) {
  struct stat status{};
  if (stat(old.c_str(), &status) != 0) return;
  removexattr(file.c_str(), acl_attribute);
  const std::string acl = acl_of(old);
  const bool is_alike =
      chown(file.c_str(), same_owner, status.st_gid) == 0 &&
      (acl.empty() || setxattr(file.c_str(), acl_attribute, acl.data(), acl.size(), 0) == 0);
  chmod(file.c_str(), status.st_mode & (is_alike ? ACCESSPERMS : S_IRWXU));
  // Only root can give a file away, and for root it matters: the owner would be shut out.
  [[maybe_unused]] const int ignored = chown(file.c_str(), status.st_uid, same_group);
}

}  // namespace sonde
