// An entry of the cache is named PLACE-STATE, after hashes of where the input is and of what it holds. So an
// entry never changes, and a viewer may keep one open while a running job's next is built. A sample of
// an input's ranks has a place of its own.
#include "prof-db/command/cached.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <set>

#include "common/cache.hpp"
#include "common/environment.hpp"
#include "common/parallel.hpp"
#include "prof-db/builder.hpp"
#include "prof-db/format/database.hpp"
#include "prof-db/format/run_tables.hpp"
#include "prof-db/input/readers.hpp"
#include "prof-db/merge/rank_sample.hpp"
#include "prof-db/support/file_queries.hpp"
#include "prof-db/support/looking.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

namespace {

constexpr CacheBound bound{.age = 14 * 24h, .bytes = std::uintmax_t{4} << 30};
constexpr std::size_t hash_digits = 16;

fs::path cache_root() {
  if (fs::path root = cache_directory("databases"); !root.empty()) return root;
  // Batch jobs often have no home directory to write to.
  fs::path root = fs::temp_directory_path() / fmt::format("sonde-databases-{}", getuid());
  if (!claim_private_directory(root))
    throw Error("there is nowhere to cache a database; set XDG_CACHE_HOME, or build one with `sonde prof`");
  return root;
}

std::uint64_t state_of(const Input& input, const std::vector<fs::path>& files, const Settings& settings) {
  std::atomic<std::uint64_t> state = mix(file_stamp("/proc/self/exe"), settings.all_runs ? 1 : 0);
  parallel_for(files.size(), threads_for_looking(files.size(), settings.threads),
               [&](std::size_t index, unsigned) {
                 try {
                   // Of so many files of a running job, some will show their change without being opened.
                   const fs::path& file = files[index];
                   state += mix(stable_hash(file.filename().native()),
                                settings.typical_ranks > 0 ? file_stamp(file) : input.stamp(file));
                 } catch (const Error&) {
                   ++state;  // The build names the file.
                 }
               });
  for (const fs::path& file : files_with_extension(input.path() / "structs", ".hpcstruct"))
    state += file_stamp(file);
  for (const char* name : {"SONDE_DEBUG_DIRS", "DEBUGINFOD_URLS"})
    state = mix(state, stable_hash(variable(name)));
  return state;
}

// Each rank has one. The files are in order.
std::size_t count_directories(const std::vector<fs::path>& files) {
  std::size_t count = 0;
  std::string_view last;
  for (const fs::path& file : files) {
    const std::string_view directory = std::string_view(file.native()).substr(0, file.native().rfind('/'));
    count += std::exchange(last, directory) != directory ? 1 : 0;
  }
  return count;
}

// A binary that was missing or wrong may have been put back since, or its debug information installed.
bool is_current(const fs::path& entry) {
  try {
    const database::Database database(entry);
    for (const auto& missed : rows_in<schema::run::MissedBinaryRow>(database.tables())) {
      if (file_stamp(missed.path) != missed.stamp) return false;
    }
    return modified_ns(entry / database::tables_file_name) != 0;
  } catch (const Error&) {
    return false;
  }
}

bool is_entry(std::string_view name) {
  return name.size() == 2 * hash_digits + 1 && name[hash_digits] == '-' &&
         name.find_first_not_of("0123456789abcdef-") == std::string_view::npos;
}

// Of each input, only the state that was used last is worth keeping.
void remove_older_states(const fs::path& root) {
  std::set<std::string> places;
  for (const CacheEntry& entry : list_cache(root, is_entry)) {
    const bool is_latest = places.insert(entry.path.filename().native().substr(0, hash_digits)).second;
    std::error_code ignored;
    if (entry.idle > (is_latest ? bound.age : cache_grace)) fs::remove_all(entry.path, ignored);
  }
}

}  // namespace

fs::path cached_database(const fs::path& path, Settings settings) {
  if (database::is_database(path)) return path;
  Inputs inputs;
  inputs.push_back(open_input(path, Accept::anything));
  const fs::path root = cache_root();
  const std::vector<fs::path> files = inputs.front()->files();
  if (!is_worth_sampling(count_directories(files), settings.typical_ranks)) settings.typical_ranks = 0;
  const fs::path entry =
      root / fmt::format("{:016x}-{:016x}",
                         stable_hash(fs::canonical(path).native()) + settings.typical_ranks,
                         state_of(*inputs.front(), files, settings));
  std::error_code ignored;
  if (fs::exists(entry, ignored)) {
    fs::last_write_time(entry, fs::file_time_type::clock::now(), ignored);
    remove_older_states(root);
    if (is_current(entry)) return entry;
    fs::remove_all(entry, ignored);
  }

  settings.output = entry;
  try {
    Team alone;
    build_database(inputs, settings, alone);
  } catch (const Error&) {
    // Another viewer may have been faster.
    if (!database::is_database(entry)) throw;
  }
  fs::last_write_time(entry, fs::file_time_type::clock::now(), ignored);
  remove_older_states(root);
  trim_cache(list_cache(root, is_entry), bound);
  return entry;
}

}  // namespace sonde::prof
