#pragma once

// Who ran and how the measuring went: sonde.db, and the identities in profile.db. A database of HPCToolkit's
// has threads, but no processes, notes or counts of samples.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "prof-db/format/model.hpp"

namespace sonde::database {
class Database;
}

namespace sonde::viewer {

struct Process {
  std::uint32_t rank = 0;
  bool is_child = false;
  bool skipped = false;  // left out on purpose, so not missing
  std::int64_t pid = 0;
  std::int64_t image = 0;  // counts the execs of one pid
  std::string_view host, program, command, binding;
  std::string_view ending;  // "exit", "exec", or "none" if it was killed or still runs
  std::int64_t exit_status = 0;
  std::int64_t start_ns = 0;
  std::int64_t updated_ns = 0;
  std::int64_t peak_memory_bytes = 0;
  double wall_seconds = 0;
  double user_seconds = 0;
  double system_seconds = 0;
  double paused_cpu_seconds = 0;

  double cpu_seconds() const { return user_seconds + system_seconds; }
  bool ended_early() const { return !is_child && !skipped && ending == "none"; }
};

struct SampleCounts {
  std::uint64_t samples = 0;
  std::uint64_t whole = 0;
  std::uint64_t guessed = 0;
  std::uint64_t truncated = 0;
  std::uint64_t lost = 0;
  std::uint64_t verified = 0;
  std::uint64_t disagreements = 0;
  double overhead_seconds = 0;

  SampleCounts& operator+=(const SampleCounts& other);
};

// One profile: a thread, several that ran one after another, or a GPU stream.
struct Thread {
  database::ProfileId profile{};
  std::uint32_t rank = 0;
  std::uint32_t number = 0;
  std::uint32_t host = 0;  // in RunFacts::hosts
  std::optional<std::uint32_t> process;
  std::uint32_t merged = 1;
  bool is_stream = false;
  SampleCounts counts;
};

struct Note {
  std::optional<std::uint32_t> process;
  std::string_view text;
};

struct RunFacts {
  bool is_recorded = false;  // whether there is a sonde.db
  std::string_view id, command, program, unwinder, version;
  std::uint64_t launched_ranks = 0;  // 0 if unknown
  std::uint64_t runs_found = 0;
  std::uint64_t runs_merged = 0;
  std::vector<std::string> hosts;
  std::vector<Process> processes;
  std::vector<Thread> threads;  // by rank, with each rank's children last
  std::vector<Note> notes;

  bool is_child(const Thread& thread) const { return thread.process && processes[*thread.process].is_child; }
  // "rank 1 thread 2", "rank 0 stream 1", "rank 0 child gzip[812] thread 0".
  std::string label(const Thread& thread) const;
  // Whether a process that has not ended was heard from in the last few seconds.
  bool seems_to_run() const;
};

RunFacts read_run_facts(const database::Database& database);

}  // namespace sonde::viewer
