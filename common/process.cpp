#include "common/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "common/error.hpp"
#include "common/files.hpp"

namespace sonde {
namespace {

volatile std::sig_atomic_t supervised = 0;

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

std::pair<pid_t, Descriptor> spawn_into_pipe(const Command& command, const std::vector<int>& streams) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw system_error("cannot make a pipe", errno);
  Descriptor reading(ends[0]);
  const Descriptor writing(ends[1]);
  return {spawn(command, writing.get(), streams), std::move(reading)};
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

int supervise_command(const Command& command) {
  constexpr std::array signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
  std::array<struct sigaction, signals.size()> before{};
  struct sigaction forwarding{};
  forwarding.sa_flags = SA_SIGINFO;
  forwarding.sa_sigaction = [](int signal, siginfo_t* information, void* /*context*/) {
    // One from the terminal has reached the command already.
    if (information->si_code != SI_KERNEL) kill(supervised, signal);
  };
  supervised = spawn(command, -1, {});
  for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &forwarding, &before[i]);
  const int status = wait_for(supervised);
  for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &before[i], nullptr);
  return status;
}

int stream_command(const Command& command, const std::function<void(std::string_view)>& take) {
  const auto [child, output] = spawn_into_pipe(command, {STDOUT_FILENO});
  std::string buffer(1 << 16, 0);
  for (ssize_t count = 0; (count = read(output.get(), buffer.data(), buffer.size())) != 0;) {
    if (count > 0) take({buffer.data(), static_cast<std::size_t>(count)});
    if (count < 0 && errno != EINTR) throw system_error("cannot read the output of " + command[0], errno);
  }
  return wait_for(child);
}

CommandOutput capture_command(const Command& command, Capture capture) {
  std::vector<int> streams{STDOUT_FILENO};
  if (capture == Capture::output_and_errors) streams.push_back(STDERR_FILENO);
  const auto [child, output] = spawn_into_pipe(command, streams);
  std::string text = read_all(output, "the output of " + command[0]);
  return {wait_for(child), std::move(text)};
}

void exec_command(const Command& command) {
  execvp(command.at(0).c_str(), argument_vector(command).data());
  throw system_error("cannot run " + command[0], errno);
}

}  // namespace sonde
