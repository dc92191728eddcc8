// meta.db. Sections are written so that each points only into itself and those before it.
#include <algorithm>
#include <unordered_map>

#include "common/id.hpp"
#include "prof-db/format/run_tables.hpp"
#include "prof-db/output/metric_spelling.hpp"
#include "prof-db/output/writers.hpp"

namespace sonde::prof {
namespace {

using layout::MetaSection;
using layout::Pointer;

constexpr std::size_t section_count = index_of(MetaSection::count);
constexpr std::size_t longest_string = 1 << 16;

bool has_function_record(const Label& label) {
  return label.kind == ContextKind::function && !label.name.empty();
}

// A context's record, without its place in the tree.
struct Stencil {
  layout::Context record{};
  std::array<std::uint64_t, 4> words{};

  std::uint64_t size() const { return sizeof record + record.extra_words * sizeof(std::uint64_t); }
  void add(layout::ContextFlag flag, std::initializer_list<std::uint64_t> more) {
    record.flags |= flag;
    for (const std::uint64_t word : more) words[record.extra_words++] = word;
  }
};

class MetaWriter {
 public:
  MetaWriter(const ContextTree& tree, const Sources& sources)
      : tree_(tree), sources_(sources), bytes_(header_size(section_count), '\0') {}

  void add_general(std::string_view title) {
    const Pointer header = begin<layout::General>(MetaSection::general);
    const Pointer title_text = add_string(title);
    set(header, layout::General{title_text, add_string("Built by Sonde.")});
  }

  void add_id_names() {
    const auto& names = database::id_kind_names;
    const Pointer header = begin<layout::IdNames>(MetaSection::id_names);
    const Pointer array = reserve<Pointer>(names.size());
    set(header, layout::IdNames{array, static_cast<std::uint8_t>(names.size())});
    for (std::size_t index = 0; index < names.size(); ++index)
      set(array + index * sizeof(Pointer), add_string(names[index]));
  }

  void add_metrics(const std::vector<Metric>& metrics, const Statistics& statistics) {
    const Pointer header = begin<layout::Metrics>(MetaSection::metrics);
    const Pointer records = reserve<layout::Metric>(metrics.size());
    const Pointer scopes = add_scopes();
    set(header, layout::Metrics{.metrics = records,
                                .count = static_cast<std::uint32_t>(metrics.size()),
                                .metric_stride = sizeof(layout::Metric),
                                .instance_stride = sizeof(layout::Instance),
                                .summary_stride = sizeof(layout::Summary),
                                .scopes = scopes,
                                .scope_count = scope_count,
                                .scope_stride = sizeof(layout::Scope)});
    std::vector<Pointer> formulas;
    formulas.reserve(statistics.kept.size());
    for (const Statistic statistic : statistics.kept) formulas.push_back(add_string(formula_of(statistic)));

    for (std::uint32_t metric = 0; metric < metrics.size(); ++metric) {
      layout::Metric record{.name = add_string(metrics[metric].name, spelling_of(metrics[metric], metrics)),
                            .instances = align(),
                            .instance_count = scope_count};
      for (unsigned scope = 0; scope < scope_count; ++scope)
        append_record(bytes_,
                      layout::Instance{scopes + scope * sizeof(layout::Scope), instance_id(metric, scope)});
      record.summaries = align();
      for (std::size_t position = 0; position < formulas.size(); ++position) {
        for (unsigned scope = 0; scope < scope_count; ++scope, ++record.summary_count) {
          append_record(bytes_, layout::Summary{.scope = scopes + scope * sizeof(layout::Scope),
                                                .formula = formulas[position],
                                                .combine = index_of(combine_of(statistics.kept[position])),
                                                .id = statistics.id(position, instance_id(metric, scope))});
        }
      }
      set(records + metric * sizeof record, record);
    }
  }

  void add_names() {
    open(MetaSection::strings);
    for (const Label& label : tree_.labels) {
      if (!label.name.empty()) intern(label.name);
      if (!label.module.empty() || label.kind == ContextKind::instruction)
        modules_[label.module] = intern(label.module);
      if (needs_file(label))
        files_[stored_path(label)] = {intern(stored_path(label)),
                                      sources_.find(label.file)->second.is_copied};
    }

    begin_array<layout::Path>(MetaSection::modules, modules_.size());
    for (auto& [path, pointer] : modules_) pointer = append(layout::Path{.path = pointer});
    begin_array<layout::Path>(MetaSection::files, files_.size());
    for (auto& [path, file] : files_)
      file.pointer =
          append(layout::Path{.flags = file.is_copied ? layout::file_is_copied : 0, .path = file.pointer});
    begin_array<layout::Function>(
        MetaSection::functions, std::count_if(tree_.labels.begin(), tree_.labels.end(), has_function_record));
    stencils_.reserve(tree_.labels.size());
    for (const Label& label : tree_.labels) stencils_.push_back(make_stencil(label));
  }

  // Siblings lie together, and the groups in the order of their parents.
  void add_contexts() {
    const std::vector<TreeNode>& nodes = tree_.nodes;
    const Pointer header = begin<layout::Entries>(MetaSection::contexts);
    std::vector<layout::Section> children(nodes.size());
    for (std::size_t context = 1; context < nodes.size(); ++context) {
      const TreeNode& node = nodes[context];
      children[node.parent].size += node.parent == 0 ? sizeof(layout::Entry) : stencils_[node.label].size();
    }
    Pointer end = bytes_.size();
    for (layout::Section& group : children) group.start = std::exchange(end, end + group.size);
    bytes_.reserve(end + layout::meta_file.footer.size());
    set(header, layout::Entries{children[0].start,
                                static_cast<std::uint16_t>(children[0].size / sizeof(layout::Entry)),
                                sizeof(layout::Entry)});

    tree_.for_each_child(0, [&](std::uint32_t entry) {
      const Label& label = tree_.label_of(entry);
      append(layout::Entry{.children = children[entry],
                           .id = entry,
                           .type = static_cast<std::uint16_t>(label.offset),
                           .name = strings_.at(label.name)});
    });
    for (std::uint32_t parent = 1; parent < nodes.size(); ++parent) {
      tree_.for_each_child(parent, [&](std::uint32_t context) {
        Stencil stencil = stencils_[nodes[context].label];
        stencil.record.children = children[context];
        stencil.record.id = context;
        bytes_.append(reinterpret_cast<const char*>(&stencil), stencil.size());
      });
    }
  }

  std::string finish() {
    close();
    bytes_.replace(0, header_size(section_count), file_header(layout::meta_file, sections_));
    bytes_ += layout::meta_file.footer;
    return std::move(bytes_);
  }

  database::TableOf<schema::run::SpellingRow> spellings;

 private:
  struct File {
    Pointer pointer = 0;
    bool is_copied = false;
  };

  Pointer align() {
    bytes_.resize(aligned(bytes_.size(), 8));
    return bytes_.size();
  }

  template <class Record>
  Pointer reserve(std::size_t count) {
    const Pointer start = align();
    bytes_.resize(start + count * sizeof(Record));
    return start;
  }

  template <class Record>
  Pointer append(const Record& record) {
    append_record(bytes_, record);
    return bytes_.size() - sizeof record;
  }

  template <class Record>
  void set(Pointer place, const Record& record) {
    std::memcpy(bytes_.data() + place, &record, sizeof record);
  }

  void close() {
    if (current_ != nullptr) current_->size = bytes_.size() - current_->start;
  }

  void open(MetaSection section) {
    close();
    current_ = &sections_[index_of(section)];
    current_->start = align();
  }

  template <class Header>
  Pointer begin(MetaSection section) {
    open(section);
    return reserve<Header>(1);
  }

  template <class Record>
  void begin_array(MetaSection section, std::size_t count) {
    const Pointer header = begin<layout::WideArray>(section);
    set(header, layout::WideArray{bytes_.size(), static_cast<std::uint32_t>(count), sizeof(Record)});
  }

  Pointer add_string(std::string_view text) { return add_string(text, text); }

  // Other tools see `spelling`, and Sonde's reader `text`.
  Pointer add_string(std::string_view text, std::string_view spelling) {
    const Pointer start = bytes_.size();
    text = text.substr(0, longest_string);
    const std::string ascii = to_ascii(spelling.substr(0, longest_string));
    if (ascii != text) spellings.add({start, text});
    bytes_.append(ascii).push_back('\0');
    return start;
  }

  Pointer intern(const std::string& text) {
    const auto [place, is_new] = strings_.try_emplace(text);
    if (is_new) place->second = add_string(text);
    return place->second;
  }

  Pointer add_scopes() {
    using layout::ScopeType;
    constexpr std::array types{ScopeType::point, ScopeType::transitive, ScopeType::custom,
                               ScopeType::execution};
    const Pointer scopes = reserve<layout::Scope>(scope_count);
    for (unsigned scope = 0; scope < scope_count; ++scope) {
      const std::uint8_t bit = types[scope] == ScopeType::transitive ? 0 : 255;
      set(scopes + scope * sizeof(layout::Scope),
          layout::Scope{add_string(database::scope_names[scope]), types[scope], bit});
    }
    return scopes;
  }

  static bool needs_file(const Label& label) {
    return label.kind == ContextKind::loop || label.kind == ContextKind::line || !label.file.empty();
  }

  std::string stored_path(const Label& label) const {
    const SourcePlace& place = sources_.find(label.file)->second;
    return place.is_copied ? "src" + place.path : place.path;
  }

  Stencil make_stencil(const Label& label) {
    Stencil stencil{{.relation = index_of(label.relation),
                     .kind = index_of(label.kind),
                     .propagation = static_cast<std::uint16_t>(label.relation == Relation::lexical ? 1 : 0)}};
    const Pointer file = needs_file(label) ? files_.at(stored_path(label)).pointer : 0;
    const bool has_module = !label.module.empty() || label.kind == ContextKind::instruction;
    const Pointer module = has_module ? modules_.at(label.module) : 0;
    if (has_function_record(label)) {
      stencil.add(
          layout::has_function,
          {append(layout::Function{strings_.at(label.name), module, label.offset, file, label.line})});
    } else if (label.kind != ContextKind::function) {
      if (file != 0) stencil.add(layout::has_source, {file, label.line});
      if (module != 0) stencil.add(layout::has_point, {module, label.offset});
    }
    return stencil;
  }

  const ContextTree& tree_;
  const Sources& sources_;
  std::string bytes_;
  std::array<layout::Section, section_count> sections_{};
  layout::Section* current_ = nullptr;
  std::unordered_map<std::string, Pointer> strings_;
  // These point first to the path, and then to the record.
  std::map<std::string, Pointer> modules_;
  std::map<std::string, File> files_;
  std::vector<Stencil> stencils_;  // by label
};

std::string title_of(const Job& job, const Collection& collection) {
  if (!job.settings.title.empty()) return job.settings.title;
  for (const FileFacts& file : collection.files) {
    if (!file.process.program.empty()) return std::filesystem::path(file.process.program).filename();
  }
  return "unknown program";
}

}  // namespace

database::TableBuilder write_meta(const Job& job, const Collection& collection, const ContextTree& tree,
                                  const Sources& sources) {
  MetaWriter writer(tree, sources);
  writer.add_general(title_of(job, collection));
  writer.add_id_names();
  writer.add_metrics(collection.metrics.measured,
                     Statistics(job.settings, collection.metrics.measured.size()));
  writer.add_names();
  writer.add_contexts();
  const std::string bytes = writer.finish();
  if (bytes.size() >= 1ULL << 31) job.log.warn("meta.db is 2 GiB or more, which is too large for hpcviewer");
  create_file(job.database / layout::meta_file.name, bytes);
  return std::move(writer.spellings);
}

}  // namespace sonde::prof
