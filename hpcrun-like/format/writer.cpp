#include "hpcrun-like/format/writer.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <string_view>

#include "hpcrun-like/format/timeline_reader.hpp"

namespace sonde::measurement {
namespace {

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T>
void append(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void pad(std::string& bytes, std::size_t unit) { bytes.resize((bytes.size() + unit - 1) / unit * unit); }

std::string record(RecordTag tag, std::string body, std::initializer_list<std::string_view> texts = {}) {
  for (const std::string_view text : texts) body.append(text).push_back('\0');
  pad(body, 8);
  return bytes_of(RecordHeader{tag, static_cast<std::uint32_t>(sizeof(RecordHeader) + body.size())}) + body;
}

void append_block(std::string& file, Stream stream, std::uint32_t profile, const std::string& items) {
  if (items.empty()) return;
  const std::size_t start = file.size();
  file.append(sizeof(BlockHeader), '\0').append(items);
  pad(file, page_size);
  const BlockHeader header{block_magic,
                           static_cast<std::uint32_t>(file.size() - start),
                           static_cast<std::uint32_t>(items.size()),
                           stream,
                           profile,
                           0};
  file.replace(start, sizeof header, bytes_of(header));
}

std::string columns_text(const Table& table) {
  std::string text;
  for (const Column& column : table.columns) {
    text.append(text.empty() ? "" : " ").append(column.name);
    if (column.type != ColumnType::number) text += column.type == ColumnType::text ? ":text" : ":context";
  }
  return text;
}

std::string process_records(const Process& process) {
  std::string records = record(
      RecordTag::description, "",
      {process.run, process.host, process.program, process.binding, process.unwinder, process.launches});
  for (const std::string& word : process.command) records += record(RecordTag::argument, "", {word});
  for (const std::string& note : process.notes) records += record(RecordTag::note, "", {note});
  for (std::uint32_t id = 0; const Module& module : process.modules) {
    const ModuleRecord fixed{id++, module.is_program ? 1U : 0U, module.file_size, module.modified_ns};
    records += record(RecordTag::module, bytes_of(fixed), {module.path, module.build_id, module.kept_path});
  }
  for (std::uint32_t id = 0; const Name& name : process.names) {
    records += record(RecordTag::name, bytes_of(NameRecord{id++, name.line}), {name.text, name.file});
  }
  for (std::uint32_t id = 0; const Metric& metric : process.metrics) {
    if (metric.time_role == TimeRole::sum) break;
    const std::uint32_t flags = (metric.sampled ? sampled : 0U) | (metric.on_function ? on_function : 0U) |
                                (metric.multiplexed ? multiplexed : 0U) |
                                (metric.time_role == TimeRole::part ? time_part : 0U);
    const MetricRecord fixed{id++, static_cast<std::uint16_t>(flags), metric.role, metric.unit,
                             static_cast<std::uint64_t>(std::llround(1 / metric.scale))};
    records += record(RecordTag::metric, bytes_of(fixed), {metric.name, metric.event});
  }
  for (std::uint32_t id = 0; const Table& table : process.tables) {
    records += record(RecordTag::table, bytes_of(TableRecord{id++}), {table.name, columns_text(table)});
  }
  return records;
}

std::string row_record(const Row& row) {
  std::string body = bytes_of(RowRecord{row.table});
  for (const std::uint64_t number : row.numbers) body += bytes_of(number);
  for (const std::string& text : row.texts) body.append(text).push_back('\0');
  return record(RecordTag::row, body);
}

void append_profile(std::string& file, std::uint32_t id, const Profile& profile, std::size_t stored_metrics) {
  std::string records =
      record(RecordTag::profile, bytes_of(ProfileRecord{profile.identity, profile.counters, {}}));
  for (std::uint64_t metric = 0; const std::uint64_t samples : profile.samples_by_metric) {
    if (metric == stored_metrics) break;
    records += record(RecordTag::sample_count, bytes_of(SampleCountRecord{metric++, samples}));
  }
  for (const Row& row : profile.rows) records += row_record(row);
  append_block(file, Stream::records, id, records);

  std::string tree;
  for (const Node& node : profile.nodes) {
    if (node.kind == NodeKind::root) continue;
    append(tree, TreeItem{node.parent, make_tag(node.kind, node.reference), node.address});
  }
  for (const Value& value : profile.values) {
    if (value.metric >= stored_metrics) continue;
    append(tree, TreeItem{value.node, make_tag(NodeKind::value, value.metric), value.amount});
  }
  append_block(file, Stream::tree, id, tree);

  std::string trace;
  for (const TracePoint& point : profile.trace) trace += bytes_of(TraceItem{point.time_ns, point.node});
  append_block(file, Stream::trace, id, trace);
  append_block(file, Stream::timeline, id, serialise(profile.timeline));
}

}  // namespace

std::string serialise(const Process& process) {
  std::string file(sizeof(FileHeader), '\0');
  append_block(file, Stream::records, 0, process_records(process));
  append_block(file, Stream::readings, 0, serialise_readings(process));
  // The reader has put its sums last, and will add them again.
  const std::size_t stored_metrics =
      std::ranges::find(process.metrics, TimeRole::sum, &Metric::time_role) - process.metrics.begin();
  for (std::uint32_t id = 1; const Profile& profile : process.profiles)
    append_profile(file, id++, profile, stored_metrics);

  FileHeader header{.version = format_version,
                    .flags = (process.has_rank ? has_rank : 0U) | (process.is_child ? is_child : 0U) |
                             (process.traced ? traced : 0U) | (process.skipped ? skipped : 0U) |
                             (process.exits_unseen ? exits_unseen : 0U),
                    .rank = process.rank,
                    .rank_count = process.rank_count,
                    .pid = process.pid,
                    .image = process.image,
                    .start_ns = process.start_ns,
                    .status = process.status,
                    .launch_pid = process.launch_pid};
  header.status.final_size = file.size();
  std::ranges::copy(file_magic, header.magic);
  return file.replace(0, sizeof header, bytes_of(header));
}

}  // namespace sonde::measurement
