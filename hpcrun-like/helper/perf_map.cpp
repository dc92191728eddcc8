#include "hpcrun-like/helper/perf_map.hpp"

#include <sys/stat.h>

#include <span>

#include "hpcrun-like/helper/files.hpp"
#include "hpcrun-like/helper/jitdump.hpp"
#include "hpcrun-like/helper/writer.hpp"
#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

struct Writer {
  int pid = 0;
  std::uint64_t start_ns = 0;  // since 1970
  Text<1024> dump;             // the path of its jitdump file, once that has been seen
};

constexpr std::size_t max_ancestors = 8;

std::uint64_t next_save_ns = 0;
std::uint64_t saved_stamp = 0;
constinit Writer writers[max_ancestors + 1];  // the ancestors, and then this process
std::size_t ancestor_count = 0;

Writer& this_process() {
  Writer& writer = writers[ancestor_count];
  writer.pid = process.pid;
  writer.start_ns = process.epoch_ns + process.start_ns;
  return writer;
}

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
    const Text<32> map = path_of(writer);
    for (const char* path : {map.c_str(), writer.dump.c_str()}) {
      if (system_call(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
          is_written_by(writer, status))
        stamp = hash_text("", stamp + status.st_size) + as_ns(status.st_mtim);
    }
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
  const bool is_saved = copy.error() == 0 &&
                        std::ranges::all_of(all,
                                            [&](const Writer& writer) {
                                              return append_map(writer, copy, size) &&
                                                     append_jitdump(writer.dump.c_str(), copy, size);
                                            }) &&
                        system_call(SYS_renameat, AT_FDCWD, temporary.c_str(), AT_FDCWD, path.c_str()) == 0;
  if (!is_saved) system_call(SYS_unlinkat, AT_FDCWD, temporary.c_str(), 0);
  return is_saved;
}

}  // namespace

void save_perf_map() {
  if (!process.has_generated_code) return;
  const std::uint64_t start_cpu_ns = cpu_ns();
  // The search takes milliseconds among the libraries of a large Python program.
  if (Writer& own = this_process(); own.dump.view().empty() && process.may_have_new_jitdump.exchange(false))
    own.dump.assign(find_jitdump("/proc/thread-self/maps", own.pid));
  const std::span all(writers, ancestor_count + 1);
  if (const std::uint64_t stamp = stamp_of(all); stamp != saved_stamp && stamp != 0 && copy_maps(all))
    saved_stamp = stamp;
  // A large map is copied seldom enough to cost no more than 0.2% of a core.
  next_save_ns = now_ns() + std::max(ns_per_second / 4, 500 * (cpu_ns() - start_cpu_ns));
}

void save_perf_map_if_due(std::uint64_t now) {
  if (now >= next_save_ns) save_perf_map();
}

void inherit_perf_map() {
  this_process();
  if (ancestor_count < max_ancestors) ++ancestor_count;
  writers[ancestor_count].dump.assign();
  next_save_ns = saved_stamp = 0;
}

}  // namespace sonde::runtime
