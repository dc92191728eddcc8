#include "common/scratch.hpp"

#include <pthread.h>
#include <semaphore.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <mutex>
#include <set>

#include "common/error.hpp"
#include "common/text.hpp"

namespace sonde {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view marker = ".part-";
constexpr std::size_t random_bytes = 6;

struct Registry {
  std::recursive_mutex mutex;
  std::set<fs::path> paths;
  std::set<fs::path> swept_directories;
};

// Never destroyed: the thread that waits for signals outlives `main`.
Registry& registry() {
  static auto* instance = new Registry;
  return *instance;
}

std::atomic<int> caught_signal = 0;
sem_t signal_arrived;

void remove_tree(const fs::path& root) {
  // Workers may still be adding files, so the first try can find a directory that is not empty.
  std::error_code error;
  for (int tries = 0; tries < 100 && fs::exists(root, error); ++tries) fs::remove_all(root, error);
}

// With the registry locked. The thread that was interrupted may get here before the one that waits.
void die_if_signalled() {
  if (caught_signal == 0) return;
  for (const fs::path& path : registry().paths) remove_tree(path);
  std::signal(caught_signal, SIG_DFL);
  raise(caught_signal);
}

void* wait_for_signal(void* /*unused*/) {
  while (sem_wait(&signal_arrived) != 0) continue;
  without_interruption([] {});
  return nullptr;
}

// Names where a process id has a meaning: this host, and its container.
const std::string& process_space() {
  static const std::string name = [] {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    std::error_code ignored;
    const std::string space = host.data() + fs::read_symlink("/proc/self/ns/pid", ignored).string();
    return std::to_string(static_cast<std::uint32_t>(std::hash<std::string>{}(space)));
  }();
  return name;
}

// The host, the process and the random part, or nothing for any other name.
std::vector<std::string> fields_of(const fs::path& path) {
  const std::string name = path.filename();
  const std::size_t at = name.rfind(marker);
  if (!name.starts_with('.') || at == std::string::npos) return {};
  std::vector<std::string> fields = split(name.substr(at + marker.size()), '-');
  if (fields.size() != 3 || !parse_unsigned(fields[1]) || fields[2].size() != 2 * random_bytes) return {};
  return fields;
}

void remove_abandoned(const fs::path& directory) {
  std::error_code error;
  for (fs::directory_iterator entry(directory, error), end; entry != end; entry.increment(error)) {
    const std::vector<std::string> fields = fields_of(entry->path());
    if (fields.empty() || fields[0] != process_space()) continue;
    struct stat status{};
    const bool is_own = lstat(entry->path().c_str(), &status) == 0 && status.st_uid == geteuid();
    if (is_own && kill(static_cast<pid_t>(*parse_unsigned(fields[1])), 0) != 0 && errno == ESRCH)
      remove_tree(entry->path());
  }
}

}  // namespace

// A handler, unlike a blocked signal, is not passed on to the programs that this one starts.
void clean_up_on_signals() {
  sem_init(&signal_arrived, 0, 0);
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, wait_for_signal, nullptr) != 0) return;
  pthread_detach(thread);
  std::signal(SIGXFSZ, SIG_IGN);
  struct sigaction action{};
  action.sa_flags = SA_RESTART;
  action.sa_handler = [](int signal) {
    caught_signal = signal;
    sem_post(&signal_arrived);
  };
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    if (sigaction(signal, nullptr, &before) == 0 && before.sa_handler != SIG_IGN)
      sigaction(signal, &action, nullptr);
  }
}

void without_interruption(const std::function<void()>& steps) {
  const std::scoped_lock lock(registry().mutex);
  die_if_signalled();
  steps();
}

ScratchPath::ScratchPath(const fs::path& beside, const std::function<void(const fs::path&)>& create)
    : path_(temporary_name(fs::absolute(beside))) {
  without_interruption([&] {
    if (registry().swept_directories.insert(path_.parent_path()).second)
      remove_abandoned(path_.parent_path());
    create(path_);
    registry().paths.insert(path_);
  });
}

ScratchPath::~ScratchPath() {
  const std::scoped_lock lock(registry().mutex);
  die_if_signalled();
  remove_tree(path_);
  registry().paths.erase(path_);
}

ScratchDirectory::ScratchDirectory(const fs::path& beside)
    : ScratchPath(beside, [&](const fs::path& path) {
        if (mkdir(path.c_str(), S_IRWXU) != 0) throw system_error("cannot create " + beside.string(), errno);
      }) {}

fs::path temporary_name(const fs::path& path) {
  std::array<std::uint8_t, random_bytes> random{};
  if (getentropy(random.data(), random.size()) != 0) throw system_error("cannot get random bytes", errno);
  return path.parent_path() / ("." + path.filename().string().substr(0, 200) + std::string(marker) +
                               process_space() + "-" + std::to_string(getpid()) + "-" + to_hex(random));
}

bool is_temporary_name(const fs::path& path) { return !fields_of(path).empty(); }

}  // namespace sonde
