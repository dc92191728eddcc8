// The kernel keeps a user and groups for each thread, and the C library changes them in all the threads that
// it knows. The helper must follow, or a program that gives up root would keep a thread that has it.
#include <grp.h>
#include <unistd.h>

#include <cerrno>

#include "hpcrun-like/helper/helper.hpp"
#include "hpcrun-like/runtime/next.hpp"
#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

struct Credentials {
  uid_t users[3];
  gid_t groups[3];
  long other_group_count;
  gid_t* other_groups;
};

void assume(const Credentials& wanted) {
  const auto set_users = [&] {
    system_call(SYS_setresuid, wanted.users[0], wanted.users[1], wanted.users[2]);
  };
  // Whichever of the old and the new user is root sets the groups.
  if (wanted.users[1] == 0) set_users();
  if (wanted.other_groups != nullptr)
    system_call(SYS_setgroups, wanted.other_group_count, wanted.other_groups);
  system_call(SYS_setresgid, wanted.groups[0], wanted.groups[1], wanted.groups[2]);
  set_users();
}

// Passes on the result of a call that may have changed them.
int share_credentials(int result) {
  if (result != 0 || !is_measuring_this_process() || helper_id() == 0) return result;
  Credentials own{};
  system_call(SYS_getresuid, &own.users[0], &own.users[1], &own.users[2]);
  system_call(SYS_getresgid, &own.groups[0], &own.groups[1], &own.groups[2]);
  own.other_group_count = system_call(SYS_getgroups, 0, nullptr);
  const std::size_t size = (own.other_group_count + 1) * sizeof(gid_t);
  own.other_groups = static_cast<gid_t*>(map_memory(size));
  system_call(SYS_getgroups, own.other_group_count, own.other_groups);
  on_helper([&] { assume(own); });
  unmap_memory(own.other_groups, size);
  return result;
}

}  // namespace
}  // namespace sonde::runtime

using namespace sonde::runtime;

SONDE_EXPORT int setuid(uid_t user) noexcept { return share_credentials(SONDE_NEXT(setuid)(user)); }

SONDE_EXPORT int seteuid(uid_t user) noexcept { return share_credentials(SONDE_NEXT(seteuid)(user)); }

SONDE_EXPORT int setreuid(uid_t real, uid_t effective) noexcept {
  return share_credentials(SONDE_NEXT(setreuid)(real, effective));
}

SONDE_EXPORT int setresuid(uid_t real, uid_t effective, uid_t saved) noexcept {
  return share_credentials(SONDE_NEXT(setresuid)(real, effective, saved));
}

SONDE_EXPORT int setgid(gid_t group) noexcept { return share_credentials(SONDE_NEXT(setgid)(group)); }

SONDE_EXPORT int setegid(gid_t group) noexcept { return share_credentials(SONDE_NEXT(setegid)(group)); }

SONDE_EXPORT int setregid(gid_t real, gid_t effective) noexcept {
  return share_credentials(SONDE_NEXT(setregid)(real, effective));
}

SONDE_EXPORT int setresgid(gid_t real, gid_t effective, gid_t saved) noexcept {
  return share_credentials(SONDE_NEXT(setresgid)(real, effective, saved));
}

SONDE_EXPORT int setgroups(std::size_t count, const gid_t* groups) noexcept {
  return share_credentials(SONDE_NEXT(setgroups)(count, groups));
}

SONDE_EXPORT int initgroups(const char* user, gid_t group) {
  return share_credentials(SONDE_NEXT(initgroups)(user, group));
}
