// An entry of the cache is named PLACE-STATE, after hashes of where the input is and of what it holds. So an
// entry never changes, and a viewer may keep one open while a running job's next is built.
#include "prof-db/command/cached.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <chrono>

#include "common/files.hpp"
#include "common/parallel.hpp"
#include "prof-db/builder.hpp"
#include "prof-db/format/database.hpp"
#include "prof-db/input/readers.hpp"
#include "prof-db/support/file_queries.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

namespace {

fs::path cache_root() {
  if (fs::path root = cache_directory("databases"); !root.empty()) return root;
  // Batch jobs often have no home directory to write to.
  fs::path root = fs::temp_directory_path() / fmt::format("sonde-databases-{}", getuid());
  mkdir(root.c_str(), 0700);
  struct stat status{};
  if (lstat(root.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != getuid())
    throw Error("there is nowhere to cache a database; set XDG_CACHE_HOME, or build one with `sonde prof`");
  return root;
}

std::uint64_t state_of(const Input& input, const Settings& settings) {
  const std::vector<fs::path> files = input.files();
  std::atomic<std::uint64_t> state = mix(file_stamp("/proc/self/exe"), settings.all_runs ? 1 : 0);
  parallel_for(files.size(), settings.threads, [&](std::size_t index, unsigned) {
    try {
      state += mix(stable_hash(files[index].filename().native()), input.stamp(files[index]));
    } catch (const Error&) {
      ++state;  // The build names the file.
    }
  });
  for (const fs::path& file : files_with_extension(input.path() / "structs", ".hpcstruct"))
    state += file_stamp(file);
  return state;
}

// A binary that was missing or wrong may have been put back since.
bool is_current(const fs::path& entry) {
  try {
    const database::Database database(entry);
    const database::Table& missed = database.tables().table("missed_binaries");
    const auto built =
        static_cast<std::time_t>(modified_ns(entry / database::tables_file_name) / 1'000'000'000);
    for (std::size_t row = 0; row < missed.rows; ++row) {
      struct stat status{};
      if (stat(std::string(missed.column("path").text(row)).c_str(), &status) == 0 &&
          status.st_ctime >= built)
        return false;
    }
    return built != 0;
  } catch (const Error&) {
    return false;
  }
}

// An input's older states go once no viewer is about to open them, and everything after two weeks without
// use.
void evict(const fs::path& root, const std::string& place) {
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(root, error)) {
    const bool is_superseded = entry.path().filename().native().starts_with(place);
    const auto last_use = entry.last_write_time(error);
    if (!error && fs::file_time_type::clock::now() - last_use > (is_superseded ? 10s : 14 * 24h))
      fs::remove_all(entry.path(), error);
  }
}

}  // namespace

fs::path cached_database(const fs::path& path, Settings settings) {
  if (database::is_database(path)) return path;
  Inputs inputs;
  inputs.push_back(open_input(path, Accept::anything));
  const fs::path root = cache_root();
  const std::string place = fmt::format("{:016x}-", stable_hash(fs::canonical(path).native()));
  const fs::path entry = root / fmt::format("{}{:016x}", place, state_of(*inputs.front(), settings));
  std::error_code ignored;
  if (fs::exists(entry, ignored)) {
    fs::last_write_time(entry, fs::file_time_type::clock::now(), ignored);
    if (is_current(entry)) return entry;
    fs::remove_all(entry, ignored);
  }

  evict(root, place);
  settings.output = entry;
  try {
    Team alone;
    build_database(inputs, settings, alone);
  } catch (const Error&) {
    // Another viewer may have been faster.
    if (!database::is_database(entry)) throw;
  }
  return entry;
}

}  // namespace sonde::prof
