#include "driver/remote.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <random>

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/text.hpp"

namespace sonde::driver {
namespace {

namespace fs = std::filesystem;

constexpr int setup_failed = 253;
constexpr int sonde_is_missing = 254;
constexpr char marker_start = '\036';

struct Remote {
  std::string host;
  std::string setup;
};

// A login shell, for `module`. What it and the set-up print goes to standard error, apart from the results.
Command ssh_command(const Remote& remote, Arguments arguments, bool with_terminal) {
  if (remote.host.starts_with('-')) throw Error("'" + remote.host + "' is no host name");
  arguments.insert(arguments.begin(), "sonde");
  const std::string script = "eval " + shell_quoted(remote.setup) + " || exit " +
                             std::to_string(setup_failed) + "; command -v sonde >/dev/null || exit " +
                             std::to_string(sonde_is_missing) + "; exec " + shell_command(arguments) +
                             " >&9 9>&-";
  const Command shell{"sh", "-c", R"sh(exec 9>&1 >&2; exec "$(command -v bash || echo sh)" -lc "$0")sh",
                      script};
  return {"ssh",       with_terminal ? "-t" : "-T", "-o", "ServerAliveInterval=30", "--",
          remote.host, shell_command(shell)};
}

void explain_failure(const Remote& remote, int status) {
  if (status == setup_failed)
    throw Error("the set-up command failed on " + remote.host + ": " + remote.setup);
  if (status == sonde_is_missing) {
    throw Error("there is no sonde on the PATH of " + remote.host +
                "; install it there, or add it with --remote-setup 'module load sonde'");
  }
  // ssh fails with 255, unless a signal has ended it.
  if (status > 128) {
    throw Error("the connection to " + remote.host +
                " failed or was lost; whatever was measured is still there");
  }
}

// Passes the job's output on, and keeps what follows the marker.
class Receiver {
 public:
  Receiver(const std::string& marker, const fs::path& archive)
      : marker_(marker_start + marker), archive_(archive, std::ios::binary) {}

  void take(std::string_view bytes) {
    if (job_status_) {
      archive_ << bytes;
      return;
    }
    pending_ += bytes;
    const std::size_t start = find_marker();
    std::fwrite(pending_.data(), 1, start, stdout);
    std::fflush(stdout);
    pending_.erase(0, start);
    const std::size_t end = pending_.find('\n');
    if (end == std::string::npos) return;
    job_status_ = parse_unsigned(pending_.substr(marker_.size(), end - marker_.size())).value_or(1);
    archive_ << pending_.substr(end + 1);
  }

  std::optional<int> job_status() const { return job_status_; }
  bool finish() { return static_cast<bool>(archive_.flush()); }

 private:
  // Where the marker begins, or as much of it as has arrived; otherwise the end.
  std::size_t find_marker() const {
    for (std::size_t at = 0; (at = pending_.find(marker_start, at)) != std::string::npos; ++at) {
      if (marker_.starts_with(std::string_view(pending_).substr(at, marker_.size()))) return at;
    }
    return pending_.size();
  }

  std::string marker_;
  std::ofstream archive_;
  std::string pending_;
  std::optional<int> job_status_;
};

class ScratchDirectory {
 public:
  explicit ScratchDirectory(const fs::path& beside) : path_(temporary_name(beside)) {
    std::error_code error;
    fs::create_directories(path_ / "database", error);
    if (error) throw system_error("cannot write " + beside.string(), error.value());
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  fs::path operator/(const char* name) const { return path_ / name; }

 private:
  fs::path path_;
};

bool exists_here(const std::string& word) { return access(word.c_str(), F_OK) == 0; }

bool names_remote_path(const std::string& word) {
  const std::size_t colon = word.find(':');
  return colon != std::string::npos && colon > 0 && colon < word.find('/') && !word.starts_with('-') &&
         !exists_here(word);
}

// Options' values have colons too (GKER:COUNT), so a word after an option counts only as a last resort.
Arguments::iterator find_remote_input(Arguments& words) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    const bool follows_option =
        word != words.begin() && word[-1].starts_with('-') && word[-1].find('=') == std::string::npos;
    if (!word->starts_with('-') && !follows_option) return names_remote_path(*word) ? word : words.end();
  }
  const bool is_last =
      !words.empty() && names_remote_path(words.back()) && std::ranges::none_of(words, exists_here);
  return is_last ? words.end() - 1 : words.end();
}

std::string take_setup(Arguments& words) {
  const std::string name = "--remote-setup";
  const auto word = std::ranges::find_if(
      words, [&](const std::string& text) { return text.substr(0, text.find('=')) == name; });
  if (word == words.end()) return "";
  const bool is_joined = *word != name;
  if (!is_joined && word + 1 == words.end()) throw Error(name + " needs a value");
  std::string setup = is_joined ? word->substr(name.size() + 1) : word[1];
  words.erase(word, word + (is_joined ? 1 : 2));
  return setup;
}

}  // namespace

std::optional<int> profile_remotely(const ProfileOptions& options, const fs::path& database) {
  const Remote remote{options.remote, options.remote_setup};
  ProfileOptions there = options;
  std::random_device random;
  there.send_marker = "database-" + std::to_string(random()) + "-" + std::to_string(random()) + ":";
  Arguments arguments = remote_arguments(there);
  arguments.insert(arguments.begin(), "profile");

  const fs::path target = fs::absolute(database / "").parent_path();
  const ScratchDirectory scratch(target);
  Receiver receiver(there.send_marker, scratch / "archive");
  const int status = stream_command(ssh_command(remote, arguments, false),
                                    [&](std::string_view bytes) { receiver.take(bytes); });
  if (!receiver.job_status() && status != 0 && status <= 128) return std::nullopt;
  explain_failure(remote, status);
  if (status != 0 || !receiver.job_status() || !receiver.finish() ||
      run_command({"tar", "-x", "--no-same-owner", "-f", scratch / "archive", "-C", scratch / "database"}) !=
          0) {
    throw Error("the database could not be brought back; it is still on " + remote.host);
  }
  fs::rename(scratch / "database", target);
  return receiver.job_status();
}

void send_database(const fs::path& database, const std::string& marker, int job_status) {
  std::printf("%c%s%d\n", marker_start, marker.c_str(), job_status);
  std::fflush(stdout);
  exec_command({"tar", "-c", "-f", "-", "-C", fs::absolute(database), "."});
}

std::optional<int> view_remotely(std::string_view command, Arguments arguments) {
  const std::string setup = take_setup(arguments);
  const auto input = find_remote_input(arguments);
  if (input == arguments.end()) {
    if (!setup.empty()) throw Error("--remote-setup needs an input of the form HOST:PATH");
    return std::nullopt;
  }
  const Remote remote{input->substr(0, input->find(':')), setup};
  input->erase(0, remote.host.size() + 1);
  if (input->starts_with("~/")) input->erase(0, 2);  // a session starts at home
  if (!input->starts_with('/')) input->insert(0, "./");
  arguments.insert(arguments.begin(), std::string(command));
  const int status =
      run_command(ssh_command(remote, arguments, isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0));
  if (status >= setup_failed) explain_failure(remote, status);
  return status;
}

}  // namespace sonde::driver
