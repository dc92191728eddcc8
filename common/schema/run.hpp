// The tables that the builder itself puts in sonde.db: who ran, and how the measuring went.
//
// As in rows.hpp, the columns are named after the members. Released files keep their names.
#pragma once

#include <cstdint>
#include <string_view>
#include <tuple>

#include "common/schema/names.hpp"

#define SONDE_COLUMNS(name, ...)                                 \
  static constexpr std::string_view table = name;                \
  static constexpr auto column_names = SONDE_NAMES(__VA_ARGS__); \
  auto cells() { return std::tie(__VA_ARGS__); }

namespace sonde::schema::run {

struct FactRow {
  std::string_view key, value;
  SONDE_COLUMNS("run", key, value)
};

SONDE_NAMED_ENUM(Fact, fact_names, id, command, program, rank_count, runs_found, runs_merged, unwinder,
                 caveat, sonde_version)

namespace endings {
inline constexpr std::string_view none = "none";  // it was killed, or still runs
inline constexpr std::string_view exit = "exit", exec = "exec";
}  // namespace endings

struct ProcessRow {
  std::uint32_t rank = 0;
  bool is_child = false;
  bool skipped = false;  // left out on purpose, so not missing
  std::int64_t pid = 0;
  std::int64_t image = 0;  // counts the execs of one pid
  std::string_view run, host, program, command, binding;
  std::string_view ending;
  std::int64_t exit_status = 0;
  bool exits_unseen = false;  // so that an ending of "none" is no sign of a kill
  std::int64_t start_ns = 0;
  std::int64_t updated_ns = 0;
  std::int64_t peak_memory_bytes = 0;
  double wall_seconds = 0;
  double user_seconds = 0;
  double system_seconds = 0;
  double paused_cpu_seconds = 0;
  double helper_cpu_seconds = 0;  // Sonde's own part of the user and system time
  double children_cpu_seconds = 0;
  double unmeasured_children_seconds = 0;  // charged to its main thread
  double update_interval_seconds = 0;      // the most that can be missing after `updated_ns`; 0 if unknown
  SONDE_COLUMNS("processes", rank, is_child, skipped, pid, image, host, program, command, binding, start_ns,
                wall_seconds, user_seconds, system_seconds, paused_cpu_seconds, peak_memory_bytes, ending,
                exit_status, updated_ns, run, exits_unseen, update_interval_seconds, helper_cpu_seconds,
                children_cpu_seconds, unmeasured_children_seconds)
};

inline constexpr std::int64_t no_process = -1;

namespace profile_kinds {
inline constexpr std::string_view thread = "thread", gpu_stream = "gpu_stream";
}

struct ProfileRow {
  std::uint64_t profile;
  std::int64_t process;
  std::string_view kind;
  std::uint64_t number, threads, samples, whole, guessed, truncated, lost;
  double overhead_seconds;
  std::uint64_t verified, disagreements;
  SONDE_COLUMNS("profiles", profile, process, kind, number, threads, samples, whole, guessed, truncated, lost,
                overhead_seconds, verified, disagreements)
};

struct MetricRow {
  std::string_view name, event;
  bool sampled, multiplexed;
  std::uint64_t samples;
  std::string_view role, unit;
  SONDE_COLUMNS("metrics", name, event, sampled, multiplexed, samples, role, unit)
};

struct NoteRow {
  std::int64_t process;
  std::string_view text;
  SONDE_COLUMNS("notes", process, text)
};

// A string of meta.db's that had to be written in ASCII.
struct SpellingRow {
  std::uint64_t offset;
  std::string_view text;
  SONDE_COLUMNS("spellings", offset, text)
};

// A file that was sought in vain. A cached database is out of date when its stamp changes.
struct MissedBinaryRow {
  std::string_view path;
  std::uint64_t stamp;
  SONDE_COLUMNS("missed_binaries", path, stamp)
};

struct BuildRow {
  std::string_view path, build;
  SONDE_COLUMNS("builds", path, build)
};

struct UncopiedSourceRow {
  std::string_view path;
  std::uint64_t newest_ns;
  bool changed;
  SONDE_COLUMNS("uncopied_sources", path, newest_ns, changed)
};

// One of the database's other files.
struct PartRow {
  std::string_view name;
  std::int64_t fingerprint;
  SONDE_COLUMNS("parts", name, fingerprint)
};

}  // namespace sonde::schema::run
