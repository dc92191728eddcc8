#include "common/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "common/error.hpp"
#include "common/files.hpp"

namespace sonde {
namespace {

std::vector<char*> argument_vector(const Command& command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  return arguments;
}

// Starts the command with each of `streams` redirected to `target`.
pid_t spawn(const Command& command, int target, const std::vector<int>& streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : streams) posix_spawn_file_actions_adddup2(&actions, target, stream);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.at(0).c_str(), &actions, nullptr,
                                 argument_vector(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw system_error("cannot run " + command[0], error);
  return child;
}

int wait_for(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw system_error("cannot wait for a child process", errno);
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

int run_command(const Command& command) { return wait_for(spawn(command, -1, {})); }

CommandOutput capture_command(const Command& command, Capture capture) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw system_error("cannot make a pipe", errno);
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  std::vector<int> streams{STDOUT_FILENO};
  if (capture == Capture::output_and_errors) streams.push_back(STDERR_FILENO);
  const pid_t child = spawn(command, writing.get(), streams);
  writing = Descriptor();
  std::string text = read_all(reading, "the output of " + command[0]);
  return {wait_for(child), std::move(text)};
}

void exec_command(const Command& command) {
  execvp(command.at(0).c_str(), argument_vector(command).data());
  throw system_error("cannot run " + command[0], errno);
}

}  // namespace sonde
