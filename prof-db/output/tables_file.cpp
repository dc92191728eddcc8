#include <algorithm>
#include <map>
#include <set>

#include "common/id.hpp"
#include "common/installation.hpp"
#include "common/schema/instructions.hpp"
#include "prof-db/format/parts.hpp"
#include "prof-db/format/run_tables.hpp"
#include "prof-db/output/writers.hpp"
#include "prof-db/support/file_queries.hpp"

namespace sonde::prof {
namespace {

using database::TableBuilder;
using database::TableOf;
using namespace schema::run;

double seconds(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

TableBuilder run_table(const Plan& plan, const std::vector<FileFacts>& files) {
  const auto first =
      std::find_if(files.begin(), files.end(), [](const FileFacts& file) { return file.process.known; });
  const ProcessFacts& lead = (first == files.end() ? files.front() : *first).process;
  std::uint32_t rank_count = 0;
  for (const FileFacts& file : files) rank_count = std::max(rank_count, file.process.rank_count);

  TableOf<FactRow> table;
  const auto add = [&](Fact fact, std::string_view value) { table.add({name_of(fact), value}); };
  add(Fact::id, lead.run);
  add(Fact::command, lead.command);
  add(Fact::program, lead.program);
  add(Fact::rank_count, std::to_string(rank_count));
  add(Fact::runs_found, std::to_string(plan.runs_found));
  add(Fact::runs_merged, std::to_string(plan.runs_merged));
  add(Fact::unwinder, lead.unwinder);
  if (!plan.caveat.empty()) add(Fact::caveat, plan.caveat);
  add(Fact::sonde_version, version());
  return table;
}

ProcessRow row_of(const ProcessFacts& process) {
  constexpr std::array names{endings::none, endings::exit, endings::exec};
  const measurement::ProcessStatus& status = process.status;
  return {.rank = process.rank,
          .is_child = process.is_child,
          .skipped = process.skipped,
          .pid = process.pid,
          .image = process.image,
          .run = process.run,
          .host = process.host,
          .program = process.program,
          .command = process.command,
          .binding = process.binding,
          .ending = names.at(index_of(status.ending)),
          .exit_status = status.exit_status,
          .exits_unseen = process.exits_unseen,
          .start_ns = static_cast<std::int64_t>(process.start_ns),
          .updated_ns = static_cast<std::int64_t>(status.updated_ns),
          .peak_memory_bytes = static_cast<std::int64_t>(status.peak_memory_bytes),
          .wall_seconds = seconds(std::max(status.updated_ns, process.start_ns) - process.start_ns),
          .user_seconds = seconds(status.user_ns),
          .system_seconds = seconds(status.system_ns),
          .paused_cpu_seconds = seconds(status.paused_cpu_ns),
          .helper_cpu_seconds = seconds(status.helper_cpu_ns),
          .children_cpu_seconds = seconds(status.children_cpu_ns),
          .unmeasured_children_seconds = seconds(process.unmeasured_children_ns),
          .update_interval_seconds = seconds(status.update_interval_ns)};
}

ProfileRow row_of(std::size_t profile, std::int64_t process, const ProfileFacts& facts) {
  const measurement::ProfileCounters& counters = facts.counters;
  const bool is_stream = facts.identity.kind == measurement::ProfileKind::gpu_stream;
  return {.profile = profile,
          .process = process,
          .kind = is_stream ? profile_kinds::gpu_stream : profile_kinds::thread,
          .number = facts.identity.number,
          .threads = counters.threads,
          .samples = counters.samples,
          .whole = counters.whole,
          .guessed = counters.guessed,
          .truncated = counters.truncated,
          .lost = counters.lost,
          .overhead_seconds = seconds(counters.overhead_ns),
          .verified = counters.verified,
          .disagreements = counters.disagreements};
}

TableBuilder metric_table(const Metrics& metrics) {
  TableOf<MetricRow> table;
  for (const Metric& metric : metrics.measured) {
    table.add({metric.name, metric.event, metric.sampled, metric.multiplexed, metric.samples,
               name_of(metric.role), metric.role != schema::Role::unstated ? name_of(metric.unit) : ""});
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
  namespace code = schema::code;
  constexpr std::array reserved{FactRow::table,           ProcessRow::table,
                                ProfileRow::table,        MetricRow::table,
                                NoteRow::table,           SpellingRow::table,
                                MissedBinaryRow::table,   BuildRow::table,
                                UncopiedSourceRow::table, PartRow::table,
                                code::FunctionRow::table, code::LoopRow::table,
                                code::FileRow::table,     code::InstructionRow::table,
                                code::CostRow::table,     schema::sample::JobRow::table};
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

template <class Row>
TableBuilder table_of_rows(const std::vector<Row>& rows) {
  TableOf<Row> table;
  for (const Row& row : rows) table.add(row);
  return table;
}

void add_sample_tables(const RankSample& sample, const Metrics& metrics, std::vector<TableBuilder>& tables) {
  TableOf<schema::sample::TotalRow> totals;
  for (const Metric& metric : metrics.measured) {
    const auto found = sample.totals.metrics.find(stable_hash(metric.name));
    if (found != sample.totals.metrics.end())
      totals.add({metric.name, found->second.amount, found->second.samples});
  }
  tables.insert(tables.end(), {table_of_rows(std::vector{sample.totals.job}), totals,
                               table_of_rows(sample.ranks), table_of_rows(sample.totals.fates)});
}

}  // namespace

void write_tables(const Job& job, const Plan& plan, const Collection& collection, const ContextTree& tree,
                  const Sources& sources, TableBuilder spellings) {
  std::vector<TableBuilder> tables = tree.code_tables;
  if (plan.sample) add_sample_tables(*plan.sample, collection.metrics, tables);
  add_source_tables(collection.files, tables, job.log);
  TableOf<ProcessRow> processes;
  TableOf<ProfileRow> profiles;
  TableOf<NoteRow> notes;
  std::size_t first_profile = 1;
  for (const FileFacts& file : collection.files) {
    const std::int64_t process =
        file.process.known ? static_cast<std::int64_t>(processes.rows()) : no_process;
    if (file.process.known) {
      processes.add(row_of(file.process));
      for (std::size_t index = 0; index < file.profiles.size(); ++index)
        profiles.add(row_of(first_profile + index, process, file.profiles[index]));
    }
    for (const std::string& note : file.process.notes) notes.add({process, note});
    first_profile += file.profiles.size();
  }
  for (const std::string& warning : job.log.warnings()) notes.add({no_process, warning});

  TableOf<MissedBinaryRow> missed;
  for (const std::filesystem::path& path : tree.missed_binaries)
    missed.add({path.native(), file_stamp(path)});
  TableOf<BuildRow> builds;
  for (const auto& [path, build] : tree.builds) {
    if (!build.empty()) builds.add({path, build});
  }
  TableOf<UncopiedSourceRow> uncopied;
  for (const auto& [file, place] : sources) {
    if (!place.is_copied && place.path.starts_with('/'))
      uncopied.add({place.path, place.newest_ns, place.is_changed});
  }

  tables.push_back(run_table(plan, collection.files));
  tables.push_back(database::describe_parts(job.database));
  tables.push_back(metric_table(collection.metrics));
  for (TableBuilder* table : std::initializer_list<TableBuilder*>{&processes, &profiles, &notes, &spellings,
                                                                  &missed, &builds, &uncopied})
    tables.push_back(std::move(*table));
  create_file(job.database / database::tables_file_name, serialise(tables));
}

}  // namespace sonde::prof
