// Reads any HPCToolkit database of format 4, whoever wrote it.
//
// Opening maps the files and decodes the tree; everything else is read when it is asked for. So any call may
// throw an Error that names a damaged file. Strings are views into the files, and live as long as the
// Database. Several threads may use one at once.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/id.hpp"
#include "common/mapped_file.hpp"
#include "prof-db/format/checked_file.hpp"
#include "prof-db/format/layout.hpp"
#include "prof-db/format/model.hpp"
#include "prof-db/format/tables.hpp"

namespace sonde::database {

// The tree is an array in preorder. The root is first, and its children are the entries ("main thread").
// A context's descendants are the positions after it and before `end`, so its children are walked with
//   for (auto child = position + 1; child < index_of(context.end); child = index_of(contexts[child].end))
struct Context {
  ContextId parent = ContextId::none;
  ContextId end{};
  std::uint32_t stored_id = 0;  // what the files call it
  ContextKind kind = ContextKind::root;
  Relation relation = Relation::call;  // to its parent
  EntryType entry = EntryType::unknown;
  FunctionId function = FunctionId::none;  // a function context with none is an unknown function
  // A function context has these four from its function. Lines have no module and offset.
  FileId file = FileId::none;
  std::uint32_t line = 0;
  ModuleId module = ModuleId::none;
  std::uint64_t offset = 0;
};

struct Function {
  std::string_view name;
  ModuleId module = ModuleId::none;
  std::uint64_t offset = 0;
  FileId file = FileId::none;
  std::uint32_t line = 0;
};

struct SourceFile {
  std::string_view path;  // where the file was, also if it has been copied
  std::string_view copy;  // relative to the database; empty if there is none
};

// Name one series of values: in the summary profile, and in the other profiles.
enum class SummaryId : std::uint16_t {};
enum class InstanceId : std::uint16_t {};

struct Summary {
  Scope scope;
  std::string_view formula;  // "$$" is a thread's value itself
  Combine combine;
  SummaryId id;
};

// Writers may leave scopes out, `lex_aware` above all. Scopes that are not the standard four are not listed.
struct Metric {
  std::string_view name;
  std::array<std::optional<InstanceId>, 4> instances;
  std::vector<Summary> summaries;

  std::optional<InstanceId> instance(Scope scope) const { return instances[index_of(scope)]; }
  // The plain sum over threads.
  std::optional<SummaryId> sum(Scope scope) const;
};

struct Profile {
  bool is_summary = false;  // the first one is; the format allows more
  std::vector<Identifier> identifiers;

  // The logical id of that kind. hpcprof gives a serial program no rank.
  std::optional<std::uint32_t> find(IdKind kind) const;
};

struct ProfileValue {
  ProfileId profile;
  double value;
};

// Over all thread and stream profiles, those with no value counting as 0.
struct Statistics {
  double sum = 0;
  double mean = 0;
  double min = 0;
  double max = 0;
  double deviation = 0;  // of the population
};

// Holds from its time until the next point's. The root means that nothing was running.
struct TracePoint {
  std::uint64_t time_ns;  // since 1970
  ContextId context;
};

class Trace {
 public:
  Trace() = default;
  Trace(Records<layout::TraceRecord> records, std::span<const ContextId> positions)
      : records_(records), positions_(positions) {}

  std::size_t size() const { return records_.size(); }
  TracePoint operator[](std::size_t index) const;
  // The number of points at or before that time.
  std::size_t count_until(std::uint64_t time_ns) const;

 private:
  Records<layout::TraceRecord> records_;
  std::span<const ContextId> positions_;
};

// Whether `path` is a directory with a meta.db.
bool is_database(const std::filesystem::path& path);

class Database {
 public:
  explicit Database(const std::filesystem::path& directory);

  // From memory, which must outlive it. The last two may be empty.
  struct Files {
    Bytes meta, profiles, cct, traces, tables;
  };
  explicit Database(const Files& files);

  const std::filesystem::path& directory() const { return directory_; }
  std::string_view title() const;
  std::string_view description() const;

  std::span<const Context> contexts() const { return contexts_; }
  const Context& context(ContextId id) const { return contexts_[index_of(id)]; }
  // Of a function or an entry; otherwise, and for an unknown function, empty.
  std::string_view name(const Context& context) const;

  // For `none`, these give something empty.
  Function function(FunctionId id) const;
  SourceFile file(FileId id) const;
  std::string_view module(ModuleId id) const;
  std::size_t function_count() const { return functions_.records.size(); }
  std::size_t file_count() const { return files_.records.size(); }
  std::size_t module_count() const { return modules_.records.size(); }
  // The database's copy of a source file. Empty if it has none, or if the copy's path leads out of it.
  std::filesystem::path copied_source(FileId id) const;

  std::span<const Metric> metrics() const { return metrics_; }

  // With the summary, which is profile 0.
  std::size_t profile_count() const { return profiles_.size(); }
  Profile profile(ProfileId id) const;

  // One value for each context, by position.
  std::vector<double> summary_values(SummaryId id) const;
  double summary_value(ContextId context, SummaryId id) const;

  // Adds one profile's values to `sums`, which has one element for each context.
  void add_values(ProfileId profile, InstanceId id, std::span<double> sums) const;
  double value(ProfileId profile, ContextId context, InstanceId id) const;
  // Everything that one profile has at the tree's contexts, in no particular order.
  void for_each_value(ProfileId profile,
                      const std::function<void(ContextId, InstanceId, double)>& visit) const;

  // The profiles that have a value at a context, in order. This reads cct.db, so it is cheap.
  std::vector<ProfileValue> values_at(ContextId context, InstanceId id) const;
  Statistics statistics(ContextId context, InstanceId id) const;

  bool has_traces() const { return traces_.size() > 0; }
  std::uint64_t trace_begin_ns() const { return trace_header_.earliest_ns; }
  std::uint64_t trace_end_ns() const { return trace_header_.latest_ns; }
  // Empty for a profile that has none.
  Trace trace(ProfileId profile) const;

  // Empty for a database with no sonde.db.
  const Tables& tables() const { return tables_; }

 private:
  // An array in meta.db, whose elements other structures point to.
  template <class Record, class Id>
  struct Referenced {
    layout::WideArray header{};
    Records<Record> records;

    void open(const CheckedFile& meta, layout::MetaSection section);
    Id id_of(const CheckedFile& meta, layout::Pointer pointer) const;
  };

  void open(const Files& files);
  void read_spellings();
  std::string_view text_at(layout::Pointer string) const;
  void read_id_kinds();
  void read_metrics();
  void read_contexts();
  Context decode(const layout::Context& record, layout::Pointer extra) const;
  Function locate(FunctionId id) const;
  layout::Block block_of(ProfileId profile) const;
  template <class Visit>
  void walk_profile(ProfileId profile, Visit visit) const;

  std::filesystem::path directory_;
  std::vector<MappedFile> mappings_;
  CheckedFile meta_, profile_file_, cct_, trace_file_;

  Referenced<layout::Path, ModuleId> modules_;
  Referenced<layout::Path, FileId> files_;
  Referenced<layout::Function, FunctionId> functions_;
  std::vector<IdKind> id_kinds_;
  std::vector<Metric> metrics_;
  std::vector<Context> contexts_;
  std::vector<ContextId> positions_;  // by stored id

  Records<layout::Profile> profiles_;
  std::size_t thread_count_ = 0;
  Records<layout::Block> context_blocks_;
  layout::Traces trace_header_{};
  Records<layout::Trace> traces_;
  std::vector<std::uint32_t> trace_of_profile_;
  Tables tables_;
  // What the strings of meta.db were before they were made ASCII, by their place.
  std::vector<std::pair<layout::Pointer, std::string_view>> spellings_;
};

}  // namespace sonde::database
