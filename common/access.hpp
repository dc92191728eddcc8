// Who may read the files that Sonde writes.
#pragma once

#include <sys/types.h>

#include <filesystem>

namespace sonde {

// Who, besides this user, is certain to be able to read a file.
struct Audience {
  enum class Kind { user, group, everyone };
  Kind kind = Kind::user;
  gid_t group = 0;
};

// Goes by the file and by every folder above it. An access control list may shut anyone out, so it counts as
// private.
Audience audience_of(const std::filesystem::path& file);

// Takes permissions away from `copy` until nobody outside the audience can read it.
void restrict_to(const std::filesystem::path& copy, const Audience& audience);

// Gives `file` the mode, group and access control list of `old`, if that exists. Where the group is not this
// user's to give, the file stays private.
void inherit_access(const std::filesystem::path& file, const std::filesystem::path& old);

}  // namespace sonde
