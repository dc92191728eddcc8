// Opening a database, and meta.db. values.cpp reads the other files.
#include "prof-db/format/database.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "prof-db/format/parts.hpp"
#include "prof-db/format/run_tables.hpp"

namespace sonde::database {

namespace fs = std::filesystem;
using layout::MetaSection;
using layout::Pointer;

namespace {

CheckedFile verified(const fs::path& directory, const layout::FileKind& kind, Bytes bytes) {
  CheckedFile file(directory / kind.name, bytes);
  if (file.size() < sizeof(layout::FileHeader) + kind.footer.size()) file.fail("it is cut short");
  const auto header = file.read<layout::FileHeader>(0);
  if (std::string_view(header.magic, sizeof header.magic) != layout::magic ||
      std::string_view(header.tag, sizeof header.tag) != kind.tag) {
    file.fail("it does not start as HPCToolkit's " + std::string(kind.name) + " does");
  }
  if (header.major != layout::major_version) {
    throw Error(file.name() + " has format " + std::to_string(header.major) + "." +
                std::to_string(header.minor) + ", and this Sonde reads format 4");
  }
  if (file.text(file.size() - kind.footer.size(), kind.footer.size()) != kind.footer)
    file.fail("it is cut short");
  return file;
}

template <class Header>
Header section(const CheckedFile& file, MetaSection which = {}) {
  const std::size_t place = sizeof(layout::FileHeader) + index_of(which) * sizeof(layout::Section);
  return file.read<Header>(file.read<layout::Section>(place).start);
}

template <class Record>
Records<Record> elements(const CheckedFile& file, const auto& array) {
  return file.records<Record>(array.first, array.count, array.stride);
}

template <class Enum>
std::optional<Enum> named(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? std::nullopt : std::optional(id_at<Enum>(found - names.begin()));
}

// Without fingerprints, this much can be told cheaply: both files hold each thread's totals.
void check_values_agree(const Database& database) {
  for (const Metric& metric : database.metrics()) {
    const auto instance = metric.instance(Scope::execution);
    if (!instance) continue;
    const std::vector<ProfileValue> totals = database.values_at(ContextId::root, *instance);
    if (totals.empty()) continue;
    const auto& [profile, total] = totals.back();
    const double other = database.value(profile, ContextId::root, *instance);
    if (other < total || other > total)
      throw Error(database.directory().string() +
                  " is damaged: its profile.db and cct.db disagree, as if one were another database's");
    return;
  }
}

}  // namespace

bool is_database(const fs::path& path) {
  std::error_code error;
  return fs::exists(path / layout::meta_file.name, error);
}

std::optional<SummaryId> Metric::sum(Scope scope) const {
  for (const Summary& summary : summaries) {
    if (summary.scope == scope && summary.combine == Combine::sum && summary.formula == "$$")
      return summary.id;
  }
  return std::nullopt;
}

template <class Record, class Id>
void Database::Referenced<Record, Id>::open(const CheckedFile& meta, MetaSection which) {
  header = section<layout::WideArray>(meta, which);
  records = elements<Record>(meta, header);
}

template <class Record, class Id>
Id Database::Referenced<Record, Id>::id_of(const CheckedFile& meta, Pointer pointer) const {
  if (pointer == 0) return Id::none;
  const std::uint64_t distance = pointer - header.first;
  if (distance >= std::uint64_t{header.count} * header.stride) meta.fail("a pointer misses its array");
  // Dividing by a constant is several times faster, and this runs for every context.
  return id_at<Id>(header.stride == sizeof(Record) ? distance / sizeof(Record) : distance / header.stride);
}

Database::Database(const fs::path& directory) : directory_(directory) {
  const auto map = [&](std::string_view name, bool required) -> Bytes {
    std::error_code error;
    if (fs::exists(directory / name, error) || error) {
      const Bytes bytes = mappings_.emplace_back(directory / name).bytes();
      if (bytes.empty()) CheckedFile(directory / name, bytes).fail("it is empty");
      return bytes;
    }
    if (!required) return {};
    throw Error(directory.string() + " is not a whole database: it has no " + std::string(name));
  };
  open({map(layout::meta_file.name, true), map(layout::profile_file.name, true),
        map(layout::cct_file.name, true), map(layout::trace_file.name, false), map(tables_file_name, false)});
  check_part(tables_, layout::meta_file.name, meta_);
  check_part(tables_, layout::profile_file.name, profile_file_);
  check_part(tables_, layout::cct_file.name, cct_);
  if (trace_file_.size() > 0) check_part(tables_, layout::trace_file.name, trace_file_);
  if (tables_.table(schema::run::PartRow::table).rows == 0) check_values_agree(*this);
}

Database::Database(const Files& files) { open(files); }

void Database::open(const Files& files) {
  meta_ = verified(directory_, layout::meta_file, files.meta);
  profile_file_ = verified(directory_, layout::profile_file, files.profiles);
  cct_ = verified(directory_, layout::cct_file, files.cct);

  profiles_ = elements<layout::Profile>(profile_file_, section<layout::Array>(profile_file_));
  if (profiles_.size() == 0) profile_file_.fail("it has no summary profile");
  for (std::size_t index = 1; index < profiles_.size(); ++index) {
    if ((profiles_[index].flags & layout::profile_is_summary) == 0) ++thread_count_;
  }
  context_blocks_ = elements<layout::Block>(cct_, section<layout::Array>(cct_));

  if (!files.traces.empty()) {
    trace_file_ = verified(directory_, layout::trace_file, files.traces);
    trace_header_ = section<layout::Traces>(trace_file_);
    traces_ = elements<layout::Trace>(trace_file_, trace_header_.traces);
    trace_of_profile_.assign(profiles_.size(), no_index);
    for (std::uint32_t index = 0; index < traces_.size(); ++index) {
      if (traces_[index].profile >= profiles_.size()) trace_file_.fail("a trace belongs to no profile");
      trace_of_profile_[traces_[index].profile] = index;
    }
  }
  if (!files.tables.empty()) tables_ = Tables(CheckedFile(directory_ / tables_file_name, files.tables));

  modules_.open(meta_, MetaSection::modules);
  files_.open(meta_, MetaSection::files);
  functions_.open(meta_, MetaSection::functions);
  read_spellings();
  read_id_kinds();
  read_metrics();
  read_contexts();
}

void Database::read_spellings() {
  for (const auto& row : rows_in<schema::run::SpellingRow>(tables_))
    spellings_.emplace_back(row.offset, row.text);
  std::sort(spellings_.begin(), spellings_.end());
}

std::string_view Database::text_at(Pointer string) const {
  const auto found =
      std::lower_bound(spellings_.begin(), spellings_.end(), std::pair(string, std::string_view()));
  return found != spellings_.end() && found->first == string ? found->second : meta_.string(string);
}

void Database::read_id_kinds() {
  const auto header = section<layout::IdNames>(meta_, MetaSection::id_names);
  const auto names = meta_.records<Pointer>(header.names, header.count);
  for (std::size_t index = 0; index < names.size(); ++index)
    id_kinds_.push_back(named<IdKind>(id_kind_names, meta_.string(names[index])).value_or(IdKind::other));
}

void Database::read_metrics() {
  const auto header = section<layout::Metrics>(meta_, MetaSection::metrics);
  const auto records = meta_.records<layout::Metric>(header.metrics, header.count, header.metric_stride);
  const auto scope_at = [&](Pointer pointer) -> std::optional<Scope> {
    const auto scope = meta_.read<layout::Scope>(pointer);
    if (scope.type == layout::ScopeType::point) return Scope::point;
    if (scope.type == layout::ScopeType::execution) return Scope::execution;
    return named<Scope>(scope_names, meta_.string(scope.name));
  };
  std::size_t series = 0;
  for (std::size_t index = 0; index < records.size(); ++index) {
    const layout::Metric record = records[index];
    // Metrics that share their arrays could otherwise make a small file fill the memory.
    series += record.instance_count + record.summary_count;
    if (series > meta_.size() / sizeof(layout::Instance)) meta_.fail("its metrics overlap");
    Metric& metric = metrics_.emplace_back(Metric{.name = text_at(record.name)});
    const auto instances =
        meta_.records<layout::Instance>(record.instances, record.instance_count, header.instance_stride);
    for (std::size_t i = 0; i < instances.size(); ++i) {
      if (const auto scope = scope_at(instances[i].scope))
        metric.instances[index_of(*scope)] = id_at<InstanceId>(instances[i].id);
    }
    const auto summaries =
        meta_.records<layout::Summary>(record.summaries, record.summary_count, header.summary_stride);
    for (std::size_t i = 0; i < summaries.size(); ++i) {
      const layout::Summary summary = summaries[i];
      if (const auto scope = scope_at(summary.scope); scope && summary.combine <= index_of(Combine::max)) {
        metric.summaries.push_back({*scope, meta_.string(summary.formula), id_at<Combine>(summary.combine),
                                    id_at<SummaryId>(summary.id)});
      }
    }
  }
}

Context Database::decode(const layout::Context& record, Pointer extra) const {
  // A later minor version may add kinds and relations. They still hold cost, so they stay, as unknown calls.
  Context context{.stored_id = record.id, .kind = ContextKind::function};
  if (record.kind <= index_of(ContextKind::instruction)) context.kind = id_at<ContextKind>(record.kind);
  if (record.relation <= index_of(Relation::inlined_call))
    context.relation = id_at<Relation>(record.relation);

  const auto words = meta_.records<std::uint64_t>(extra, record.extra_words);
  std::size_t used = 0;
  const auto next_word = [&] {
    if (used == words.size()) meta_.fail("a context is shorter than its flags say");
    return words[used++];
  };
  if ((record.flags & layout::has_function) != 0) {
    context.function = functions_.id_of(meta_, next_word());
    const Function function = locate(context.function);
    context.file = function.file;
    context.line = function.line;
    context.module = function.module;
    context.offset = function.offset;
  }
  if ((record.flags & layout::has_source) != 0) {
    context.file = files_.id_of(meta_, next_word());
    context.line = static_cast<std::uint32_t>(next_word());
  }
  if ((record.flags & layout::has_point) != 0) {
    context.module = modules_.id_of(meta_, next_word());
    context.offset = next_word();
  }
  return context;
}

void Database::read_contexts() {
  // Every context has bytes of its own in meta.db and a block in cct.db, which bounds both arrays.
  const std::size_t most = meta_.size() / sizeof(layout::Context);
  contexts_.reserve(most);
  positions_.assign(std::max<std::size_t>(context_blocks_.size(), 1), ContextId::none);

  struct Open {
    ContextId context;
    layout::Section unread;  // of its children
  };
  std::vector<Open> path;
  const auto enter = [&](Context context, layout::Section children) {
    if (context.stored_id >= positions_.size()) cct_.fail("it lacks a context that meta.db has");
    if (positions_[context.stored_id] != ContextId::none || contexts_.size() == most)
      meta_.fail("its tree holds a context twice");
    const auto position = id_at<ContextId>(contexts_.size());
    positions_[context.stored_id] = position;
    if (!path.empty()) context.parent = path.back().context;
    contexts_.push_back(context);
    path.push_back({position, children});
  };
  const auto leave = [&] {
    contexts_[index_of(path.back().context)].end = id_at<ContextId>(contexts_.size());
    path.pop_back();
  };

  enter({}, {});
  const auto entries = elements<layout::Entry>(meta_, section<layout::Entries>(meta_, MetaSection::contexts));
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const layout::Entry entry = entries[index];
    const bool known = entry.type <= index_of(EntryType::application_thread);
    enter({.stored_id = entry.id,
           .kind = ContextKind::entry,
           .entry = known ? id_at<EntryType>(entry.type) : EntryType::unknown,
           .offset = entry.name},
          entry.children);
    while (path.size() > 1) {
      layout::Section& unread = path.back().unread;
      if (unread.size == 0) {
        leave();
        continue;
      }
      const auto record = meta_.read<layout::Context>(unread.start);
      const Context context = decode(record, unread.start + sizeof record);
      const std::uint64_t size = sizeof record + record.extra_words * sizeof(std::uint64_t);
      if (size > unread.size) meta_.fail("a context reaches past its siblings");
      unread = {unread.size - size, unread.start + size};
      enter(context, record.children);
    }
  }
  leave();
}

std::string_view Database::title() const { return text_at(section<layout::General>(meta_).title); }

std::string_view Database::description() const {
  return meta_.string(section<layout::General>(meta_).description);
}

std::string_view Database::name(const Context& context) const {
  // An entry has no offset, so that field holds the place of its name.
  if (context.kind == ContextKind::entry) return meta_.string(context.offset);
  if (context.function == FunctionId::none) return {};
  return text_at(functions_.records[index_of(context.function)].name);
}

Function Database::locate(FunctionId id) const {
  if (index_of(id) >= function_count()) return {};
  const layout::Function record = functions_.records[index_of(id)];
  return {
      {}, modules_.id_of(meta_, record.module), record.offset, files_.id_of(meta_, record.file), record.line};
}

Function Database::function(FunctionId id) const {
  Function function = locate(id);
  if (index_of(id) < function_count()) function.name = text_at(functions_.records[index_of(id)].name);
  return function;
}

SourceFile Database::file(FileId id) const {
  if (index_of(id) >= file_count()) return {};
  const layout::Path record = files_.records[index_of(id)];
  const std::string_view path = text_at(record.path);
  if ((record.flags & layout::file_is_copied) == 0) return {path, {}};
  const std::string_view copy = meta_.string(record.path);
  // The copy of /a/b.c is src/a/b.c.
  for (const std::string_view folder : {"src/", "./src/"}) {
    if (path.starts_with(folder)) return {path.substr(folder.size() - 1), copy};
  }
  return {path, copy};
}

std::string_view Database::module(ModuleId id) const {
  return index_of(id) < module_count() ? text_at(modules_.records[index_of(id)].path) : "";
}

fs::path Database::copied_source(FileId id) const {
  const fs::path copy = fs::path(file(id).copy).lexically_normal();
  if (copy.empty() || copy.is_absolute() || *copy.begin() == "..") return {};
  return directory_ / copy;
}

}  // namespace sonde::database
