#include "hpcrun-like/format/reader.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "common/error.hpp"
#include "common/text.hpp"

namespace sonde::measurement {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t dropped = ~0U;

template <class T>
T load(Bytes bytes, std::size_t offset = 0) {
  T value{};
  if (offset < bytes.size()) {
    std::memcpy(static_cast<void*>(&value), bytes.data() + offset,
                std::min(sizeof value, bytes.size() - offset));
  }
  return value;
}

// A record's fixed part and strings. What a short record lacks reads as zero or empty.
class RecordBody {
 public:
  explicit RecordBody(Bytes bytes) : rest_(bytes) {}

  template <class T>
  T fixed() {
    const T value = load<T>(rest_);
    skip(sizeof value);
    return value;
  }

  std::string text() {
    const std::string_view all(reinterpret_cast<const char*>(rest_.data()), rest_.size());
    std::string result(all.substr(0, all.find('\0')));
    skip(result.size() + 1);
    return result;
  }

 private:
  void skip(std::size_t count) { rest_ = rest_.subspan(std::min(count, rest_.size())); }

  Bytes rest_;
};

struct Piece {
  std::uint64_t first;
  Bytes items;
};

// A profile as the file has it, with the file's ids.
struct StoredProfile {
  std::optional<ProfileRecord> record;
  std::vector<SampleCountRecord> sample_counts;
  std::vector<RecordBody> rows;
  std::vector<Piece> tree_pieces;
  std::vector<Piece> trace_pieces;
  std::vector<TreeItem> items;  // item n is at n - 1
};

// The file's sparse ids, to positions in the Process's arrays.
using IdMap = std::unordered_map<std::uint32_t, std::uint32_t>;

class Parser {
 public:
  explicit Parser(Bytes file) : file_(file), link_budget_(file.size()) {}

  Process parse(Detail detail) {
    read_header();
    read_blocks();
    if (detail >= Detail::trees) {
      for (auto& [id, stored] : stored_) stored.items = join<TreeItem>(stored.tree_pieces);
    }
    for (auto& [id, stored] : stored_) {
      if (stored.record) process_.profiles.push_back(build_profile(stored, detail));
    }
    std::ranges::stable_sort(process_.profiles, {}, [](const Profile& profile) {
      const ProfileIdentity& identity = profile.identity;
      return std::tuple(identity.kind, identity.device, identity.context, identity.number);
    });
    return std::move(process_);
  }

 private:
  void damaged(const char* what) {
    if (process_.damage.empty()) process_.damage = what;
  }

  // While a process runs, its blocks reach the file in no fixed order. What is missing then is only late.
  void missing(const char* what) {
    if (process_.status.ending != Ending::none) damaged(what);
  }

  void read_header() {
    const auto header = load<FileHeader>(file_);
    if (file_.empty()) throw Error("it is empty");
    if (std::memcmp(header.magic, file_magic, sizeof file_magic) != 0) throw Error("it is not a measurement");
    if (file_.size() < sizeof header) throw Error("it is cut short in its header");
    if (header.version != format_version) {
      throw Error("it has measurement format " + std::to_string(header.version) +
                  ", and this Sonde reads up to " + std::to_string(format_version) + "; use a newer Sonde");
    }
    process_.rank = header.rank;
    process_.rank_count = header.rank_count;
    process_.has_rank = (header.flags & has_rank) != 0;
    process_.is_child = (header.flags & is_child) != 0;
    process_.traced = (header.flags & traced) != 0;
    process_.skipped = (header.flags & skipped) != 0;
    process_.pid = header.pid;
    process_.image = header.image;
    process_.start_ns = header.start_ns;
    process_.status = header.status;
    if (header.status.ending > Ending::exec) {
      process_.status.ending = Ending::none;
      damaged("its header is damaged");
    }
    if (file_.size() < header.final_size) damaged("it is cut short");
  }

  void read_blocks() {
    for (std::size_t at = sizeof(FileHeader); at < file_.size();) {
      const auto block = load<BlockHeader>(file_, at);
      const bool sound = block.magic == block_magic &&
                         block.size >= sizeof block + std::uint64_t{block.used} &&
                         (at + block.size) % page_size == 0 && at + sizeof block <= file_.size();
      if (!sound) {
        // Zeros are a block that was reserved and never written.
        if (block.magic != 0) damaged("a block is damaged");
        at = at / page_size * page_size + page_size;
        continue;
      }
      const Bytes rest = file_.subspan(at + sizeof block);
      if (block.used > rest.size()) damaged("it is cut short");
      const Piece piece{block.first, rest.first(std::min<std::size_t>(block.used, rest.size()))};
      if (block.stream == Stream::records) read_records(piece.items, stored_[block.profile]);
      if (block.stream == Stream::tree) stored_[block.profile].tree_pieces.push_back(piece);
      if (block.stream == Stream::trace) stored_[block.profile].trace_pieces.push_back(piece);
      at += block.size;
    }
  }

  void read_records(Bytes records, StoredProfile& owner) {
    while (!records.empty()) {
      const auto header = load<RecordHeader>(records);
      if (header.size < sizeof header || header.size > records.size()) return damaged("a record is damaged");
      read_record(header.tag, RecordBody(records.first(header.size).subspan(sizeof header)), owner);
      records = records.subspan(header.size);
    }
  }

  void read_record(RecordTag tag, RecordBody body, StoredProfile& owner) {
    switch (tag) {
      case RecordTag::description:
        for (std::string* field :
             {&process_.run, &process_.host, &process_.program, &process_.binding, &process_.unwinder}) {
          *field = body.text();
        }
        break;
      case RecordTag::argument: process_.command.push_back(body.text()); break;
      case RecordTag::note: process_.notes.push_back(body.text()); break;
      case RecordTag::module: read_module(body); break;
      case RecordTag::name: read_name(body); break;
      case RecordTag::metric: read_metric(body); break;
      case RecordTag::profile: owner.record = body.fixed<ProfileRecord>(); break;
      case RecordTag::sample_count: owner.sample_counts.push_back(body.fixed<SampleCountRecord>()); break;
      case RecordTag::table: read_table(body); break;
      case RecordTag::row: owner.rows.push_back(body); break;
    }
  }

  void read_module(RecordBody body) {
    const auto record = body.fixed<ModuleRecord>();
    if (!modules_.emplace(record.id, process_.modules.size()).second) return;
    process_.modules.push_back({.path = body.text(),
                                .build_id = body.text(),
                                .file_size = record.file_size,
                                .modified_ns = record.modified_ns,
                                .kept_path = body.text(),
                                .is_program = record.is_program != 0});
  }

  void read_name(RecordBody body) {
    const auto record = body.fixed<NameRecord>();
    if (!names_.emplace(record.id, process_.names.size()).second) return;
    process_.names.push_back({.text = body.text(), .file = body.text(), .line = record.line});
  }

  void read_metric(RecordBody body) {
    const auto record = body.fixed<MetricRecord>();
    if (record.id >= max_metrics || record.per_unit == 0) return damaged("a metric is damaged");
    const auto [place, is_new] = metrics_.emplace(record.id, process_.metrics.size());
    if (is_new) {
      process_.metrics.push_back({.name = body.text(),
                                  .event = body.text(),
                                  .scale = 1.0 / static_cast<double>(record.per_unit),
                                  .sampled = (record.flags & sampled) != 0,
                                  .on_function = (record.flags & on_function) != 0});
    }
    process_.metrics[place->second].multiplexed |= (record.flags & multiplexed) != 0;
  }

  void read_table(RecordBody body) {
    const auto record = body.fixed<TableRecord>();
    Table table{.name = body.text()};
    for (const std::string& word : split(body.text(), ' ')) {
      const ColumnType type = word.ends_with(":text")      ? ColumnType::text
                              : word.ends_with(":context") ? ColumnType::context
                                                           : ColumnType::number;
      table.columns.push_back({word.substr(0, word.find(':')), type});
    }
    if (table.columns.size() > max_columns) return damaged("a table is damaged");
    if (tables_.emplace(record.id, process_.tables.size()).second)
      process_.tables.push_back(std::move(table));
  }

  void add_row(Profile& profile, RecordBody body, const std::vector<std::uint32_t>& node_of) {
    const auto table = tables_.find(body.fixed<RowRecord>().table);
    if (table == tables_.end()) return missing("a table is missing");
    const std::vector<Column>& columns = process_.tables[table->second].columns;
    Row row{.table = table->second};
    for (const Column& column : columns) {
      if (column.type == ColumnType::text) continue;
      const auto number = body.fixed<std::uint64_t>();
      const bool has_node = number < node_of.size() && node_of[number] != dropped;
      row.numbers.push_back(column.type == ColumnType::number ? number : has_node ? node_of[number] : 0);
    }
    while (row.numbers.size() + row.texts.size() < columns.size()) row.texts.push_back(body.text());
    profile.rows.push_back(std::move(row));
  }

  // A stream, up to its first gap.
  template <class Item>
  std::vector<Item> join(std::vector<Piece>& pieces) {
    std::ranges::stable_sort(pieces, {}, &Piece::first);
    std::vector<Item> items;
    for (const Piece& piece : pieces) {
      const std::size_t known = items.size();
      const std::size_t count = piece.items.size() / sizeof(Item);
      if (piece.first != known * sizeof(Item)) {
        missing("a block is missing");
        break;
      }
      if (count == 0) continue;
      items.resize(known + count);
      std::memcpy(items.data() + known, piece.items.data(), count * sizeof(Item));
    }
    return items;
  }

  // Appends the node for `item` and returns its index, or `dropped`.
  std::uint32_t add_node(Profile& profile, std::uint32_t parent, const TreeItem& item) {
    Node node{parent, kind_of(item.tag), reference_of(item.tag), item.address};
    const bool is_entry = node.kind == NodeKind::entry;
    const bool is_frame = node.kind > NodeKind::entry && node.kind <= NodeKind::named;
    const auto last_entry = static_cast<std::uint32_t>(Entry::application_thread);
    if (parent == dropped) return dropped;
    if (parent == 0 ? !is_entry || node.reference > last_entry : !is_frame) {
      damaged("a call path is damaged");
      return dropped;
    }
    if (node.kind == NodeKind::code || node.kind == NodeKind::named) {
      const IdMap& ids = node.kind == NodeKind::code ? modules_ : names_;
      if (const auto found = ids.find(node.reference); found != ids.end()) {
        node.reference = found->second;
      } else {
        missing("a module or a name is missing");
        node = {parent, NodeKind::unmapped, 0, item.address};
      }
    }
    profile.nodes.push_back(node);
    return profile.nodes.size() - 1;
  }

  using CopiedItems = std::map<const TreeItem*, std::uint32_t>;

  // Copies the path that a link names into `profile`. A path that cannot be followed starts at the unknown
  // entry. All links together may take one step per byte of the file, which also ends cycles.
  std::uint32_t follow_link(Profile& profile, const TreeItem& link, CopiedItems& copied) {
    static constexpr TreeItem unknown_entry{0, make_tag(NodeKind::entry, 0), 0};
    const auto item_at = [&](auto owner, std::uint64_t number) -> const TreeItem* {
      const bool exists = owner != stored_.end() && number > 0 && number <= owner->second.items.size();
      if (exists && link_budget_ > 0) {
        --link_budget_;
        return &owner->second.items[number - 1];
      }
      missing("a call path leads to one that is missing");
      return &unknown_entry;
    };
    std::vector<const TreeItem*> path;
    auto owner = stored_.end();
    std::uint32_t node = 0;
    for (const TreeItem* item = &link;;) {
      if (kind_of(item->tag) == NodeKind::link) {
        owner = stored_.find(reference_of(item->tag));
        item = item_at(owner, item->address);
      } else if (const auto known = copied.find(item); known != copied.end()) {
        node = known->second;
        break;
      } else {
        path.push_back(item);
        if (item->parent == 0) break;
        item = item_at(owner, item->parent);
      }
    }
    std::ranges::reverse(path);
    for (const TreeItem* item : path) copied[item] = node = add_node(profile, node, *item);
    return node;
  }

  void add_value(Profile& profile, std::uint32_t node, std::uint32_t stored_metric, std::uint64_t amount) {
    const auto metric = metrics_.find(stored_metric);
    if (metric == metrics_.end()) return missing("a metric is missing");
    if (node != dropped && node != 0 && amount != 0) profile.values.push_back({node, metric->second, amount});
  }

  // Returns the node of each item.
  std::vector<std::uint32_t> build_tree(Profile& profile, const std::vector<TreeItem>& items) {
    std::vector<std::uint32_t> node_of{0};
    node_of.reserve(items.size() + 1);
    profile.nodes.reserve(items.size() + 1);
    profile.nodes.emplace_back();
    CopiedItems copied;
    for (const TreeItem& item : items) {
      std::uint32_t node = dropped;
      if (item.parent >= node_of.size()) {
        damaged("a call path is damaged");
      } else if (kind_of(item.tag) == NodeKind::value) {
        add_value(profile, node_of[item.parent], reference_of(item.tag), item.address);
      } else if (kind_of(item.tag) == NodeKind::link) {
        node = follow_link(profile, item, copied);
      } else {
        node = add_node(profile, node_of[item.parent], item);
      }
      node_of.push_back(node);
    }
    return node_of;
  }

  Profile build_profile(StoredProfile& stored, Detail detail) {
    Profile profile{.identity = stored.record->identity, .counters = stored.record->counters};
    if (profile.identity.kind > ProfileKind::gpu_stream) profile.identity.kind = ProfileKind::thread;
    profile.samples_by_metric.resize(process_.metrics.size());
    for (const SampleCountRecord& count : stored.sample_counts) {
      const auto metric = metrics_.find(count.metric);
      if (metric != metrics_.end()) profile.samples_by_metric[metric->second] += count.samples;
    }
    if (detail == Detail::records) return profile;

    const std::vector<std::uint32_t> node_of = build_tree(profile, stored.items);
    const auto node_at = [&](std::uint32_t item) { return item < node_of.size() ? node_of[item] : dropped; };
    const OpenWait& wait = stored.record->wait;
    const std::uint64_t last_ns = process_.status.updated_ns;
    const bool is_waiting = wait.since_ns != 0 && wait.since_ns < last_ns && node_at(wait.item) != dropped;
    if (is_waiting) add_value(profile, node_at(wait.item), wait.metric, last_ns - wait.since_ns);
    for (const RecordBody& row : stored.rows) add_row(profile, row, node_of);
    if (detail == Detail::trees) return profile;

    for (const TraceItem& item : join<TraceItem>(stored.trace_pieces)) {
      if (node_at(item.item) != dropped) profile.trace.push_back({item.time_ns, node_at(item.item)});
    }
    if (is_waiting && process_.traced) {
      profile.trace.push_back({wait.since_ns, node_at(wait.item)});
      profile.trace.push_back({last_ns, 0});
    }
    if (!std::ranges::is_sorted(profile.trace, {}, &TracePoint::time_ns)) {
      std::ranges::stable_sort(profile.trace, {}, &TracePoint::time_ns);
    }
    return profile;
  }

  Bytes file_;
  std::size_t link_budget_;
  Process process_;
  std::map<std::uint32_t, StoredProfile> stored_;
  IdMap modules_;
  IdMap names_;
  IdMap metrics_;
  IdMap tables_;
};

void add_process_files(const fs::path& directory, bool descend, std::vector<fs::path>& files) {
  std::error_code error;
  for (fs::directory_iterator entry(directory, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    std::error_code ignored;
    if (name.ends_with(file_suffix)) {
      files.push_back(entry->path());
    } else if (descend && name.starts_with("rank-") && entry->is_directory(ignored)) {
      add_process_files(entry->path(), false, files);
    }
  }
  if (error && descend) throw system_error("cannot read " + directory.string(), error.value());
  if (error) warn("cannot read " + directory.string() + ": " + error.message());
}

}  // namespace

Process parse_process(Bytes bytes, Detail detail) { return Parser(bytes).parse(detail); }

Process read_process(const fs::path& file, Detail detail) {
  const MappedFile mapped(file);
  try {
    return parse_process(mapped.bytes(), detail);
  } catch (const Error& error) {
    throw Error("cannot use " + file.string() + ": " + error.what());
  }
}

std::vector<fs::path> find_process_files(const fs::path& directory) {
  std::vector<fs::path> files;
  add_process_files(directory, true, files);
  std::ranges::sort(files);
  return files;
}

}  // namespace sonde::measurement
