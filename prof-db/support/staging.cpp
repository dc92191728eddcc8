#include "prof-db/support/staging.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/text.hpp"
#include "prof-db/support/shared_file.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;

namespace {

struct Registry {
  std::mutex mutex;  // held while a staging directory is made, committed or removed
  std::set<fs::path> roots;
};

// Never destroyed: the thread that waits for signals outlives `main`.
Registry& registry() {
  static auto* instance = new Registry;
  return *instance;
}

void remove_tree(const fs::path& root) {
  // Workers may still be adding files, so the first try can find a directory that is not empty.
  std::error_code error;
  for (int tries = 0; tries < 100 && fs::exists(root, error); ++tries) fs::remove_all(root, error);
}

// Where a process id has a meaning: this host, and its container.
std::string process_space() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::error_code ignored;
  return std::string(host.data()) + " " + fs::read_symlink("/proc/self/ns/pid", ignored).string() + " ";
}

// SIGKILL cannot be caught, so the next build for the same output removes what it left.
void remove_abandoned(const fs::path& output) {
  const std::string prefix = "." + output.filename().string().substr(0, 200) + ".part-";
  const std::string here = process_space();
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(output.parent_path(), error)) {
    if (!entry.path().filename().string().starts_with(prefix)) continue;
    if (access((entry.path() / "owner").c_str(), R_OK) != 0) continue;
    const std::string owner = read_file(entry.path() / "owner");
    const auto pid = owner.starts_with(here) ? parse_unsigned(owner.substr(here.size())) : std::nullopt;
    if (pid && kill(static_cast<pid_t>(*pid), 0) != 0 && errno == ESRCH) remove_tree(entry.path());
  }
}

bool is_part_of_database(const fs::path& name) {
  constexpr std::array parts{"meta.db", "profile.db", "cct.db",         "trace.db",  "sonde.db",
                             "metrics", "src",        "experiment.xml", "report.txt"};
  return name.extension() == ".metric-db" || std::find(parts.begin(), parts.end(), name) != parts.end();
}

void move(const fs::path& from, const fs::path& to) {
  if (rename(from.c_str(), to.c_str()) != 0)
    throw system_error("cannot move " + from.string() + " to " + to.string(), errno);
}

}  // namespace

void clean_up_on_signals() {
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) sigaddset(&signals, signal);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    int signal = 0;
    sigwait(&signals, &signal);
    const std::scoped_lock lock(registry().mutex);
    for (const fs::path& root : registry().roots) remove_tree(root);
    std::signal(signal, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    raise(signal);
  }).detach();
}

Staging::Staging(const fs::path& output, Existing existing)
    : shown_(output), output_(fs::weakly_canonical(fs::absolute(output))), existing_(existing) {
  if (!output_.has_filename()) output_ = output_.parent_path();
  check_output();
  std::error_code ignored;
  fs::create_directories(output_.parent_path(), ignored);
  remove_abandoned(output_);

  const std::scoped_lock lock(registry().mutex);
  root_ = temporary_name(output_);
  if (mkdir(root_.c_str(), 0777) != 0) throw system_error("cannot create " + shown_.string(), errno);
  try {
    create_file(root_ / "owner", process_space() + std::to_string(getpid()));
    make_directories(root_, database().filename());
  } catch (...) {
    remove_tree(root_);
    throw;
  }
  registry().roots.insert(root_);
}

Staging::~Staging() {
  const std::scoped_lock lock(registry().mutex);
  remove_tree(root_);
  registry().roots.erase(root_);
}

void Staging::check_output() const {
  std::error_code error;
  if (!fs::exists(output_, error) || (fs::is_directory(output_, error) && fs::is_empty(output_, error)))
    return;
  if (!fs::exists(output_ / "meta.db", error) && !fs::exists(output_ / "experiment.xml", error))
    throw Error(shown_.string() +
                " exists and is not a database, so it is never replaced; choose another name with -o");
  if (existing_ == Existing::refuse)
    throw Error("the database " + shown_.string() +
                " exists; replace it with --force, or choose another name with -o");
}

void Staging::commit() {
  const std::scoped_lock lock(registry().mutex);
  if (rename(database().c_str(), output_.c_str()) == 0) return;
  check_output();

  // The old database waits outside the staging directory, so that no clean-up can take the user's files.
  const fs::path old = temporary_name(output_);
  move(output_, old);
  try {
    move(database(), output_);
  } catch (const Error&) {
    move(old, output_);
    throw;
  }
  const std::vector<fs::directory_entry> entries(fs::directory_iterator(old), {});
  for (const fs::path& entry : entries) {
    if (!is_part_of_database(entry.filename())) move(entry, output_ / entry.filename());
  }
  remove_tree(old);
}

void make_directories(const fs::path& base, const fs::path& relative) {
  fs::path path = base;
  for (const fs::path& part : relative) {
    path /= part;
    if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST)
      throw system_error("cannot create " + path.string(), errno);
  }
}

}  // namespace sonde::prof
