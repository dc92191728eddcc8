#include "hpcrun-like/handler/perf_map.hpp"

#include <sys/stat.h>

#include <span>

#include "hpcrun-like/handler/private_task.hpp"
#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/storage.hpp"

namespace sonde::runtime {
namespace {

struct Writer {
  int pid;
  std::uint64_t start_ns;  // since 1970
};

constexpr std::size_t max_ancestors = 8;

std::atomic<bool> is_wanted = false;
std::atomic<bool> is_saving = false;
std::uint64_t next_save_ns = 0;
std::uint64_t saved_stamp = 0;
Writer writers[max_ancestors + 1];  // the ancestors, and then this process
std::size_t ancestor_count = 0;

Writer this_process() { return {process.pid, process.epoch_ns + process.start_ns}; }

Text<32> path_of(const Writer& writer) {
  Text<32> path;
  return path.assign("/tmp/perf-", writer.pid, ".map");
}

// Anyone can write to /tmp, and an earlier process may have had the same id.
bool is_written_by(const Writer& writer, const struct stat& status) {
  constexpr std::uint64_t longest_tick_ns = 10'000'000;  // by which a file's time lags
  return S_ISREG(status.st_mode) && status.st_uid == system_call(SYS_geteuid) &&
         as_ns(status.st_mtim) + longest_tick_ns >= writer.start_ns;
}

// Changes when any of the maps does; 0 if there is none.
std::uint64_t stamp_of(std::span<const Writer> all) {
  std::uint64_t stamp = 0;
  for (const Writer& writer : all) {
    struct stat status{};
    if (system_call(SYS_lstat, path_of(writer).c_str(), &status) != 0 || !is_written_by(writer, status))
      continue;
    stamp = hash_text("", stamp + status.st_size) + as_ns(status.st_mtim);
  }
  return stamp;
}

// Adds a map's whole lines at `size` in the copy: its writer may be halfway through one.
bool append_map(const Writer& writer, const PrivateFile& copy, std::uint64_t& size) {
  static char buffer[64 << 10];
  const PrivateFile map(path_of(writer).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  struct stat status{};
  if (system_call(SYS_fstat, map.get(), &status) != 0 || !is_written_by(writer, status)) return true;
  const std::uint64_t start = size;
  for (long done = 0, count = 0; done < status.st_size; done += count) {
    if ((count = system_call(SYS_read, map.get(), buffer, sizeof buffer)) <= 0) break;
    if (!may_grow_file_to(start + done + count) || write_at(copy.get(), buffer, count, start + done) != 0)
      return false;
    if (const std::size_t lines = std::string_view(buffer, count).rfind('\n') + 1)
      size = start + done + lines;
  }
  return system_call(SYS_ftruncate, copy.get(), size) == 0;
}

bool copy_maps(std::span<const Writer> all) {
  static PathText path;
  static PathText temporary;
  std::string_view stem = path_of_file();
  stem.remove_suffix(sizeof measurement::file_suffix - 1);
  temporary.assign(path.assign(stem, ".perf-map").view(), ".part");
  const PrivateFile copy(temporary.c_str(), O_WRONLY | O_CREAT | O_TRUNC);
  std::uint64_t size = 0;
  const bool is_saved =
      copy.error() == 0 &&
      std::ranges::all_of(all, [&](const Writer& writer) { return append_map(writer, copy, size); }) &&
      system_call(SYS_rename, temporary.c_str(), path.c_str()) == 0;
  if (!is_saved) system_call(SYS_unlink, temporary.c_str());
  return is_saved;
}

// The caller has set `is_saving`.
void save_changes() {
  const std::uint64_t start = now_ns();
  writers[ancestor_count] = this_process();
  const std::span all(writers, ancestor_count + 1);
  if (const std::uint64_t stamp = stamp_of(all); stamp != saved_stamp && stamp != 0) {
    privately([&] { saved_stamp = copy_maps(all) ? stamp : saved_stamp; });
    // A large map is copied seldom enough to cost the program no more than 0.2%.
    next_save_ns = start + std::max(ns_per_second / 2, 500 * (now_ns() - start));
  }
}

}  // namespace

void note_generated_code() { is_wanted.store(true, std::memory_order_relaxed); }

void save_perf_map_if_due(std::uint64_t now) {
  if (!is_wanted.load(std::memory_order_relaxed) || file_header() == nullptr) return;
  const AllSignalsBlocked blocked;
  if (is_saving.exchange(true)) return;
  if (now >= next_save_ns) save_changes();
  is_saving = false;
}

void save_perf_map() {
  if (!is_wanted || file_header() == nullptr) return;
  const AllSignalsBlocked blocked;
  while (is_saving.exchange(true)) system_call(SYS_sched_yield);
  save_changes();
  is_saving = false;
}

void inherit_perf_map() {
  if (ancestor_count < max_ancestors) writers[ancestor_count++] = this_process();
  is_saving = false;
  next_save_ns = saved_stamp = 0;
}

}  // namespace sonde::runtime
