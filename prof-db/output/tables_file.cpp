#include <algorithm>
#include <map>
#include <set>

#include "common/id.hpp"
#include "common/installation.hpp"
#include "prof-db/output/writers.hpp"

namespace sonde::prof {
namespace {

using database::TableBuilder;

constexpr std::int64_t no_process = -1;

double seconds(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

TableBuilder run_table(const Plan& plan, const std::vector<FileFacts>& files) {
  const auto first =
      std::find_if(files.begin(), files.end(), [](const FileFacts& file) { return file.process.known; });
  const ProcessFacts& lead = (first == files.end() ? files.front() : *first).process;
  std::uint32_t rank_count = 0;
  for (const FileFacts& file : files) rank_count = std::max(rank_count, file.process.rank_count);

  TableBuilder table("run");
  const auto add = [&](std::string_view key, std::string_view value) {
    table.add_row({{"key", key}, {"value", value}});
  };
  add("id", lead.run);
  add("command", lead.command);
  add("program", lead.program);
  add("rank_count", std::to_string(rank_count));
  add("runs_found", std::to_string(plan.runs_found));
  add("runs_merged", std::to_string(plan.runs_merged));
  add("unwinder", lead.unwinder);
  add("sonde_version", version());
  return table;
}

void add_process(TableBuilder& table, const ProcessFacts& process) {
  constexpr std::array endings{"none", "exit", "exec"};
  const measurement::ProcessStatus& status = process.status;
  table.add_row({{"rank", process.rank},
                 {"is_child", process.is_child},
                 {"skipped", process.skipped},
                 {"pid", process.pid},
                 {"image", process.image},
                 {"host", process.host},
                 {"program", process.program},
                 {"command", process.command},
                 {"binding", process.binding},
                 {"start_ns", process.start_ns},
                 {"wall_seconds", seconds(std::max(status.updated_ns, process.start_ns) - process.start_ns)},
                 {"user_seconds", seconds(status.user_ns)},
                 {"system_seconds", seconds(status.system_ns)},
                 {"paused_cpu_seconds", seconds(status.paused_cpu_ns)},
                 {"peak_memory_bytes", status.peak_memory_bytes},
                 {"ending", endings.at(index_of(status.ending))},
                 {"exit_status", status.exit_status},
                 {"updated_ns", status.updated_ns},
                 {"run", process.run}});
}

void add_profile(TableBuilder& table, std::size_t profile, std::size_t process, const ProfileFacts& facts) {
  const measurement::ProfileCounters& counters = facts.counters;
  table.add_row(
      {{"profile", profile},
       {"process", process},
       {"kind", facts.identity.kind == measurement::ProfileKind::gpu_stream ? "gpu_stream" : "thread"},
       {"number", facts.identity.number},
       {"threads", counters.threads},
       {"samples", counters.samples},
       {"whole", counters.whole},
       {"guessed", counters.guessed},
       {"truncated", counters.truncated},
       {"lost", counters.lost},
       {"overhead_seconds", seconds(counters.overhead_ns)},
       {"verified", counters.verified},
       {"disagreements", counters.disagreements}});
}

TableBuilder metric_table(const Metrics& metrics) {
  TableBuilder table("metrics");
  for (const Metric& metric : metrics.measured) {
    table.add_row({{"name", metric.name},
                   {"event", metric.event},
                   {"sampled", metric.sampled},
                   {"multiplexed", metric.multiplexed},
                   {"samples", metric.samples}});
  }
  return table;
}

void add_rows(TableBuilder& table, std::size_t profile, const TablePart& part) {
  auto number = part.numbers.begin();
  auto text = part.texts.begin();
  std::vector<database::NamedCell> cells;
  for (std::size_t row = 0; row < part.rows; ++row) {
    cells = {{"profile", profile}};
    for (std::size_t column = 0; column < part.columns.size(); ++column) {
      const bool is_text = part.types[column] == measurement::ColumnType::text;
      cells.push_back({part.columns[column], is_text ? database::Cell(*text++) : database::Cell(*number++)});
    }
    table.add_row(cells);
  }
}

// The tables that event sources have defined, with the rows of all profiles.
void add_source_tables(const std::vector<FileFacts>& files, std::vector<TableBuilder>& tables, Log& log) {
  constexpr std::array reserved{"spellings", "missed_binaries", "run",  "metrics",
                                "processes", "profiles",        "notes"};
  std::map<std::string_view, std::pair<const TablePart*, TableBuilder>> by_name;
  std::set<std::string> refused;
  std::size_t index = 0;
  for (const FileFacts& file : files) {
    for (const ProfileFacts& profile : file.profiles) {
      ++index;
      for (const TablePart& part : profile.tables) {
        auto& [first, table] = by_name.try_emplace(part.name, &part, TableBuilder(part.name)).first->second;
        const bool is_free = std::find(reserved.begin(), reserved.end(), part.name) == reserved.end();
        if (is_free && part.columns == first->columns && part.types == first->types) {
          add_rows(table, index, part);
        } else {
          refused.insert(part.name);
        }
      }
    }
  }
  for (auto& [name, entry] : by_name) {
    if (entry.second.rows() > 0) tables.push_back(std::move(entry.second));
  }
  for (const std::string& name : refused)
    log.warn("some rows of the table " + name + " are left out: another table has that name");
}

}  // namespace

void write_tables(const Job& job, const Plan& plan, const Collection& collection, const ContextTree& tree,
                  TableBuilder spellings) {
  std::vector<TableBuilder> tables;
  add_source_tables(collection.files, tables, job.log);
  TableBuilder processes("processes"), profiles("profiles"), notes("notes");
  std::size_t first_profile = 1;
  for (const FileFacts& file : collection.files) {
    if (file.process.known) {
      const std::size_t process = processes.rows();
      add_process(processes, file.process);
      for (std::size_t index = 0; index < file.profiles.size(); ++index)
        add_profile(profiles, first_profile + index, process, file.profiles[index]);
      for (const std::string& note : file.process.notes)
        notes.add_row({{"process", process}, {"text", note}});
    } else {
      for (const std::string& note : file.process.notes)
        notes.add_row({{"process", no_process}, {"text", note}});
    }
    first_profile += file.profiles.size();
  }
  for (const std::string& warning : job.log.warnings())
    notes.add_row({{"process", no_process}, {"text", warning}});

  TableBuilder missed("missed_binaries");
  for (const std::filesystem::path& path : tree.missed_binaries) missed.add_row({{"path", path.native()}});

  tables.push_back(run_table(plan, collection.files));
  tables.push_back(metric_table(collection.metrics));
  for (TableBuilder* table : {&processes, &profiles, &notes, &spellings, &missed})
    tables.push_back(std::move(*table));
  create_file(job.database / database::tables_file_name, serialise(tables));
}

}  // namespace sonde::prof
