#include "viewer-cli/model/run_facts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <tuple>
#include <unordered_map>

#include "common/text.hpp"
#include "prof-db/format/database.hpp"
#include "viewer-cli/text/names.hpp"

namespace sonde::viewer {
namespace {

using database::Column;
using database::IdKind;
using database::Table;

// Copies a column into one member of each record.
template <class Record, class Member>
void read_column(const Table& table, std::string_view name, std::vector<Record>& records,
                 Member Record::* member) {
  const Column column = table.column(name);
  for (std::size_t row = 0; row < records.size(); ++row) {
    if constexpr (std::is_same_v<Member, std::string_view>) {
      records[row].*member = column.text(row);
    } else if constexpr (std::is_same_v<Member, double>) {
      records[row].*member = column.real(row);
    } else {
      records[row].*member = static_cast<Member>(column.integer(row));
    }
  }
}

std::vector<Process> read_processes(const Table& table) {
  std::vector<Process> processes(table.rows);
  const auto read = [&](std::string_view name, auto member) { read_column(table, name, processes, member); };
  read("rank", &Process::rank);
  read("is_child", &Process::is_child);
  read("skipped", &Process::skipped);
  read("pid", &Process::pid);
  read("image", &Process::image);
  read("host", &Process::host);
  read("program", &Process::program);
  read("command", &Process::command);
  read("binding", &Process::binding);
  read("ending", &Process::ending);
  read("exit_status", &Process::exit_status);
  read("start_ns", &Process::start_ns);
  read("updated_ns", &Process::updated_ns);
  read("peak_memory_bytes", &Process::peak_memory_bytes);
  read("wall_seconds", &Process::wall_seconds);
  read("user_seconds", &Process::user_seconds);
  read("system_seconds", &Process::system_seconds);
  read("paused_cpu_seconds", &Process::paused_cpu_seconds);
  return processes;
}

std::vector<SampleCounts> read_counts(const Table& table) {
  std::vector<SampleCounts> counts(table.rows);
  const auto read = [&](std::string_view name, auto member) { read_column(table, name, counts, member); };
  read("samples", &SampleCounts::samples);
  read("whole", &SampleCounts::whole);
  read("guessed", &SampleCounts::guessed);
  read("truncated", &SampleCounts::truncated);
  read("lost", &SampleCounts::lost);
  read("verified", &SampleCounts::verified);
  read("disagreements", &SampleCounts::disagreements);
  read("overhead_seconds", &SampleCounts::overhead_seconds);
  return counts;
}

std::optional<std::uint32_t> process_at(const RunFacts& facts, std::int64_t number) {
  if (number < 0 || static_cast<std::size_t>(number) >= facts.processes.size()) return std::nullopt;
  return number;
}

void read_threads(const database::Database& database, RunFacts& facts) {
  const Table& table = database.tables().table("profiles");
  const std::vector<SampleCounts> counts = read_counts(table);
  const Column process = table.column("process"), kind = table.column("kind"),
               number = table.column("number"), merged = table.column("threads"),
               profile_column = table.column("profile");
  std::vector<std::size_t> rows(database.profile_count(), table.rows);
  for (std::size_t row = 0; row < table.rows; ++row) {
    if (const auto index = static_cast<std::size_t>(profile_column.integer(row)); index < rows.size())
      rows[index] = row;
  }

  std::unordered_map<std::string, std::uint32_t> hosts;
  facts.threads.reserve(rows.size());
  for (std::size_t index = 1; index < rows.size(); ++index) {
    const database::Profile profile = database.profile(id_at<database::ProfileId>(index));
    if (profile.is_summary) continue;
    const auto stream = profile.find(IdKind::gpu_stream);
    Thread thread{
        .profile = id_at<database::ProfileId>(index),
        .rank = profile.find(IdKind::rank).value_or(0),
        .number = stream.value_or(profile.find(IdKind::thread).value_or(0)),
        .is_stream = stream || profile.find(IdKind::gpu_context) || profile.find(IdKind::gpu_device)};
    if (const std::size_t row = rows[index]; row < table.rows) {
      thread.process = process_at(facts, process.integer(row));
      thread.is_stream = kind.text(row) == "gpu_stream";
      thread.number = number.integer(row);
      thread.merged = std::max<std::int64_t>(merged.integer(row), 1);
      thread.counts = counts[row];
    }
    std::string host(thread.process ? facts.processes[*thread.process].host : "");
    if (host.empty()) host = fmt::format("node {}", profile.find(IdKind::node).value_or(0));
    const auto [found, is_new] = hosts.try_emplace(host, facts.hosts.size());
    if (is_new) facts.hosts.push_back(host);
    thread.host = found->second;
    facts.threads.push_back(thread);
  }
  const auto order = [&](const Thread& thread) {
    return std::tuple(thread.rank, facts.is_child(thread), thread.process, thread.is_stream,
                      thread.is_stream ? index_of(thread.profile) : thread.number);
  };
  if (!std::ranges::is_sorted(facts.threads, {}, order)) std::ranges::stable_sort(facts.threads, {}, order);
}

}  // namespace

SampleCounts& SampleCounts::operator+=(const SampleCounts& other) {
  samples += other.samples;
  whole += other.whole;
  guessed += other.guessed;
  truncated += other.truncated;
  lost += other.lost;
  verified += other.verified;
  disagreements += other.disagreements;
  overhead_seconds += other.overhead_seconds;
  return *this;
}

std::string RunFacts::label(const Thread& thread) const {
  std::string owner;
  if (thread.process) {
    const Process& process = processes[*thread.process];
    if (process.is_child) {
      owner = fmt::format(" child {}[{}]", base_name(process.program), process.pid);
    } else if (process.ending == "exec") {
      owner = fmt::format(" {} before exec", base_name(process.program));
    }
  }
  return fmt::format("rank {}{} {} {}", thread.rank, owner, thread.is_stream ? "stream" : "thread",
                     thread.number);
}

bool RunFacts::seems_to_run() const {
  using namespace std::chrono;
  const std::int64_t now = duration_cast<nanoseconds>(system_clock::now().time_since_epoch()).count();
  return std::ranges::any_of(processes, [now](const Process& process) {
    // A process writes every second, or after each hundredth of its time so far.
    return process.ending == "none" &&
           (static_cast<double>(now) - static_cast<double>(process.updated_ns)) * 1e-9 <
               5 + 0.03 * process.wall_seconds;
  });
}

RunFacts read_run_facts(const database::Database& database) {
  const database::Tables& tables = database.tables();
  const auto count = [&](std::string_view key) { return parse_unsigned(tables.run(key)).value_or(0); };
  RunFacts facts{.is_recorded = tables.table("processes").rows > 0,
                 .id = tables.run("id"),
                 .command = tables.run("command"),
                 .program = tables.run("program"),
                 .unwinder = tables.run("unwinder"),
                 .version = tables.run("sonde_version"),
                 .launched_ranks = count("rank_count"),
                 .runs_found = count("runs_found"),
                 .runs_merged = count("runs_merged"),
                 .processes = read_processes(tables.table("processes"))};
  read_threads(database, facts);
  const Table& notes = tables.table("notes");
  const Column process = notes.column("process"), text = notes.column("text");
  for (std::size_t row = 0; row < notes.rows; ++row) {
    facts.notes.push_back({process_at(facts, process.integer(row)), text.text(row)});
  }
  return facts;
}

}  // namespace sonde::viewer
