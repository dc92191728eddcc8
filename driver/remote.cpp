#include "driver/remote.hpp"

#include <cstdio>
#include <random>

#include "common/access.hpp"
#include "common/error.hpp"
#include "common/output_file.hpp"
#include "common/scratch.hpp"
#include "common/ssh.hpp"
#include "common/text.hpp"

namespace sonde::driver {
namespace {

namespace fs = std::filesystem;

constexpr int highest_plain_status = 128;  // above it: a signal, or a failure to start Sonde there
constexpr char marker_start = '\036';

// Passes the job's output on, and keeps what follows the marker.
class Receiver {
 public:
  Receiver(const std::string& marker, const fs::path& archive)
      : marker_(marker_start + marker), archive_(archive) {}

  void take(std::string_view bytes) {
    if (job_status_) {
      archive_.write(bytes);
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
    archive_.write(pending_.substr(end + 1));
  }

  std::optional<int> job_status() const { return job_status_; }
  void finish() { archive_.finish(); }

 private:
  // Where the marker begins, or as much of it as has arrived; otherwise the end.
  std::size_t find_marker() const {
    for (std::size_t at = 0; (at = pending_.find(marker_start, at)) != std::string::npos; ++at) {
      if (marker_.starts_with(std::string_view(pending_).substr(at, marker_.size()))) return at;
    }
    return pending_.size();
  }

  std::string marker_;
  OutputFile archive_;
  std::string pending_;
  std::optional<int> job_status_;
};

// A group of the other machine means nothing here.
void restrict_sources(const fs::path& database) {
  std::error_code error;
  for (const auto& entry : fs::recursive_directory_iterator(database / "src", error)) {
    const fs::file_status status = entry.symlink_status();
    if (fs::is_regular_file(status) && (status.permissions() & fs::perms::others_read) == fs::perms::none)
      restrict_to(entry.path(), {});
  }
}

}  // namespace

std::optional<int> profile_remotely(const ProfileOptions& options, const fs::path& database) {
  const Remote remote{options.remote, options.remote_setup};
  std::random_device random;
  const std::string marker = "database-" + std::to_string(random()) + "-" + std::to_string(random()) + ":";
  Arguments arguments{"profile", "--send-database", marker};
  for (const Arguments& words : {options.remote_options, Arguments{"--"}, options.program})
    arguments.insert(arguments.end(), words.begin(), words.end());

  const fs::path target = fs::absolute(database / "").parent_path();
  clean_up_on_signals();
  const ScratchDirectory scratch(target);
  fs::create_directory(scratch / "database");
  Receiver receiver(marker, scratch / "archive");
  const int status = stream_command(remote.command(shell_command(arguments), false),
                                    [&](std::string_view bytes) { receiver.take(bytes); });
  if (!receiver.job_status() && status != 0 && status <= highest_plain_status) return std::nullopt;
  remote.explain_failure(status);
  if (status > highest_plain_status) remote.fail_for_connection();
  receiver.finish();
  if (status != 0 || !receiver.job_status() ||
      run_command({"tar", "-x", "--no-same-owner", "-f", scratch / "archive", "-C", scratch / "database"}) !=
          0) {
    throw Error("the database could not be brought back; it is still on " + remote.host);
  }
  restrict_sources(scratch / "database");
  fs::rename(scratch / "database", target);
  return receiver.job_status();
}

void send_database(const fs::path& database, const std::string& marker, int job_status) {
  std::printf("%c%s%d\n", marker_start, marker.c_str(), job_status);
  std::fflush(stdout);
  exec_command({"tar", "-c", "-f", "-", "-C", fs::absolute(database), "."});
}

}  // namespace sonde::driver
