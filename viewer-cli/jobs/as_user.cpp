#include "viewer-cli/jobs/as_user.hpp"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "common/error.hpp"
#include "common/files.hpp"

namespace sonde::viewer {
namespace {

// The user may attach a debugger to the programs that the child starts.
void let_go_of_surroundings() {
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing.get(), stream);
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int number = std::stoi(entry.path().filename());
    if (number > STDERR_FILENO) fcntl(number, F_SETFD, FD_CLOEXEC);
  }
  if (setsid() < 0 || chdir("/") != 0) throw system_error("cannot leave the terminal", errno);
  clearenv();
}

void become_user(uid_t user) {
  constexpr gid_t no_group = 65534;
  const passwd* account = getpwuid(user);
  const gid_t group = account != nullptr ? account->pw_gid : no_group;
  const int grouped = account != nullptr ? initgroups(account->pw_name, group) : setgroups(0, nullptr);
  if (grouped != 0 || setresgid(group, group, group) != 0 || setresuid(user, user, user) != 0)
    throw system_error("cannot become that user", errno);
}

// What it writes is the result, or with status 1 the error.
[[noreturn]] void work_in_child(uid_t user, const std::function<std::string()>& work, int pipe) {
  std::string answer;
  int status = 0;
  try {
    if (user != geteuid()) {
      let_go_of_surroundings();
      become_user(user);
    }
    prctl(PR_SET_PDEATHSIG, SIGTERM);  // which a change of user would clear
    answer = work();
  } catch (const std::exception& error) {
    answer = error.what();
    status = 1;
  }
  std::FILE* stream = fdopen(pipe, "w");
  const bool is_sent = stream != nullptr &&
                       std::fwrite(answer.data(), 1, answer.size(), stream) == answer.size() &&
                       std::fclose(stream) == 0;
  std::_Exit(is_sent ? status : 2);
}

}  // namespace

std::string run_as_user(uid_t user, const std::function<std::string()>& work) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw system_error("cannot make a pipe", errno);
  const Descriptor reading(ends[0]);
  pid_t child = 0;
  {
    const Descriptor writing(ends[1]);
    if ((child = fork()) < 0) throw system_error("cannot start a process", errno);
    if (child == 0) work_in_child(user, work, writing.get());
  }
  std::string answer = read_all(reading, "the summary of jobs");
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (status == 0) return answer;
  throw Error(WIFEXITED(status) && WEXITSTATUS(status) == 1 ? answer : "the process that read them has died");
}

std::string user_name(uid_t user) {
  const passwd* account = getpwuid(user);
  return account != nullptr ? account->pw_name : std::to_string(user);
}

}  // namespace sonde::viewer
