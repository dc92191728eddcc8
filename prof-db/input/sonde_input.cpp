// Sonde's own measurements: one file for each process image.
#include <algorithm>
#include <cstring>
#include <map>

#include "common/id.hpp"
#include "common/text.hpp"
#include "hpcrun-like/format/reader.hpp"
#include "prof-db/input/readers.hpp"
#include "prof-db/support/file_queries.hpp"
#include "prof-db/support/interner.hpp"
#include "structure/perf_map.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;
using measurement::Ending;
using measurement::NodeKind;

namespace {

Module convert_module(const measurement::Module& module, const fs::path& directory) {
  Module result{.path = module.path, .identity = module.build_id, .build_id = module.build_id};
  if (module.build_id.empty()) {
    // With a build id these are left out: each node's copy of a binary has a time of its own.
    result.file_size = module.file_size;
    result.modified_ns = module.modified_ns;
    result.identity = std::to_string(module.file_size) + "@" + std::to_string(module.modified_ns);
  }
  const fs::path copy =
      fs::path(module.path.starts_with('/') ? module.kept_path : module.path).lexically_normal();
  if (!copy.empty() && copy.is_relative() && *copy.begin() != "..") result.copy = directory / copy;
  return result;
}

std::vector<Identifier> identifiers_of(const measurement::Process& process,
                                       const measurement::ProfileIdentity& identity) {
  // 48 bits keep ten thousand hosts apart, and survive the readers that turn the id into a double.
  std::vector<Identifier> tuple{{IdKind::node, Numbering::within_run, 0, stable_hash(process.host) >> 16},
                                logical_id(IdKind::rank, process.rank)};
  if (identity.kind == measurement::ProfileKind::gpu_stream) {
    tuple.push_back(logical_id(IdKind::gpu_device, identity.device));
    tuple.push_back(logical_id(IdKind::gpu_context, identity.context));
    tuple.push_back(logical_id(IdKind::gpu_stream, identity.number));
  } else {
    tuple.push_back(logical_id(IdKind::thread, identity.number));
  }
  return tuple;
}

fs::path perf_map_of(fs::path file) { return file.replace_extension(".perf-map"); }

std::vector<TablePart> tables_of(const measurement::Process& process, const measurement::Profile& profile) {
  std::map<std::uint32_t, TablePart> parts;
  for (const measurement::Row& row : profile.rows) {
    TablePart& part = parts[row.table];
    if (part.rows++ == 0) {
      part.name = process.tables[row.table].name;
      for (const auto& [name, type] : process.tables[row.table].columns) {
        part.columns.push_back(name);
        part.types.push_back(type);
      }
    }
    part.numbers.insert(part.numbers.end(), row.numbers.begin(), row.numbers.end());
    part.texts.insert(part.texts.end(), row.texts.begin(), row.texts.end());
  }
  std::vector<TablePart> tables;
  tables.reserve(parts.size());
  for (auto& [table, part] : parts) tables.push_back(std::move(part));
  return tables;
}

class Converter {
 public:
  Converter(const measurement::Process& process, fs::path perf_map)
      : process_(process), perf_map_(std::move(perf_map)) {
    for (const measurement::Name& name : process.names) {
      named_.push_back(labels_.add(
          {.name = name.text.empty() ? "<unnamed>" : name.text, .file = name.file, .line = name.line}));
    }
  }

  Profile convert(const measurement::Profile& source) {
    Profile profile{.facts = {identifiers_of(process_, source.identity), source.identity, source.counters,
                              tables_of(process_, source)}};
    profile.frames.reserve(source.nodes.size());
    for (std::size_t index = 1; index < source.nodes.size(); ++index)
      profile.frames.push_back(frame_of(source.nodes[index]));
    profile.values.reserve(source.values.size());
    for (const measurement::Value& value : source.values) {
      const measurement::Metric& metric = process_.metrics[value.metric];
      profile.values.push_back({.frame = value.node,
                                .metric = static_cast<std::uint16_t>(value.metric),
                                .end = metric.on_function ? ChainEnd::first : ChainEnd::last,
                                .amount = static_cast<double>(value.amount) * metric.scale});
    }
    profile.trace.reserve(source.trace.size());
    for (const measurement::TracePoint& point : source.trace)
      profile.trace.push_back({point.time_ns, point.node});
    return profile;
  }

  std::vector<Label> labels() && { return std::move(labels_).release(); }

  std::string problem;

 private:
  Frame frame_of(const measurement::Node& node) {
    const auto labelled = [&](const Label& label) {
      return Frame{node.parent, FrameKind::labelled, labels_.add(label)};
    };
    switch (node.kind) {
      case NodeKind::code: return {node.parent, FrameKind::code, node.reference, node.address};
      case NodeKind::named: return {node.parent, FrameKind::labelled, named_[node.reference], node.address};
      case NodeKind::placeholder: return labelled(placeholder_label(node.address));
      case NodeKind::entry:
        return labelled(entry_label(node.reference <= index_of(EntryType::application_thread)
                                        ? id_at<EntryType>(node.reference)
                                        : EntryType::unknown));
      default: return labelled({.name = name_of_generated_code(node.address)});
    }
  }

  // Such code has other addresses in every process, so they would only scatter its cost.
  std::string name_of_generated_code(std::uint64_t address) {
    if (const fs::path map = std::exchange(perf_map_, {}); !map.empty() && file_stamp(map) != 0) {
      try {
        generated_ = structure::read_perf_map(map);
      } catch (const Error& error) {
        problem = error.what();
      }
    }
    const structure::Statement* statement = generated_.find(address);
    return statement != nullptr ? generated_.scopes[index_of(statement->scope)].name : "<unmapped code>";
  }

  const measurement::Process& process_;
  fs::path perf_map_;  // until it has been read
  structure::ModuleStructure generated_;
  Interner<Label> labels_;
  std::vector<std::uint32_t> named_;
};

class SondeInput : public Input {
 public:
  using Input::Input;

  std::vector<fs::path> files() const override { return measurement::find_process_files(path()); }

  Survey survey(const fs::path& file) const override {
    const measurement::Process process = measurement::read_process(file, measurement::Detail::records);
    const bool idle =
        std::all_of(process.profiles.begin(), process.profiles.end(),
                    [](const measurement::Profile& profile) { return profile.counters.samples == 0; });
    // A rank's real program comes first, before the scripts that started it and the helpers that it started.
    const unsigned standing =
        (idle ? 4 : 0) + (process.status.ending == Ending::exec ? 2 : 0) + (process.is_child ? 1 : 0);
    return {process.run,
            process.start_ns,
            process.rank,
            {standing, process.start_ns, process.pid},
            process.program};
  }

  Measurement read(const fs::path& file, bool with_traces) const override {
    const auto detail = with_traces ? measurement::Detail::traces : measurement::Detail::trees;
    return convert_process(measurement::read_process(file, detail), file);
  }

  // A store through a mapping need not change the file's time, so a process that has not ended is read.
  std::uint64_t stamp(const fs::path& file) const override {
    const MappedFile mapped(file);
    const Bytes bytes = mapped.bytes();
    measurement::FileHeader header{};
    if (bytes.size() >= sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
    const std::uint64_t state = header.status.ending != Ending::none
                                    ? mix(file_stamp(file), header.status.updated_ns)
                                    : stable_hash(as_text(bytes));
    return mix(state, file_stamp(perf_map_of(file)));
  }
};

}  // namespace

Measurement convert_process(measurement::Process process, const fs::path& file) {
  const fs::path directory = fs::absolute(file).lexically_normal().parent_path().parent_path();
  Measurement result{.damage = process.damage};
  for (const measurement::Module& module : process.modules)
    result.modules.push_back(convert_module(module, directory));
  for (const measurement::Metric& metric : process.metrics) {
    result.metrics.push_back({.name = metric.name,
                              .position = static_cast<std::uint32_t>(result.metrics.size()),
                              .description = metric.name,
                              .event = metric.event,
                              .sampled = metric.sampled,
                              .multiplexed = metric.multiplexed});
  }

  // A wrapper script or a helper that took no sample would only lower the mean over threads.
  const bool is_bystander =
      (process.is_child || process.status.ending == Ending::exec) &&
      std::all_of(process.profiles.begin(), process.profiles.end(), [](const measurement::Profile& profile) {
        return profile.values.empty() && profile.rows.empty() && profile.counters.lost == 0;
      });
  if (is_bystander) process.profiles.clear();
  Converter converter(process, perf_map_of(file));
  for (measurement::Profile& profile : process.profiles) {
    result.profiles.push_back(converter.convert(profile));
    for (std::size_t index = 0; index < profile.samples_by_metric.size(); ++index)
      result.metrics[index].samples += profile.samples_by_metric[index];
    profile = {};
  }
  if (result.damage.empty()) result.damage = converter.problem;
  result.labels = std::move(converter).labels();

  result.process = {.known = true,
                    .is_child = process.is_child,
                    .skipped = process.skipped,
                    .rank = process.rank,
                    .rank_count = process.rank_count,
                    .pid = process.pid,
                    .image = process.image,
                    .start_ns = process.start_ns,
                    .status = process.status,
                    .run = process.run,
                    .host = process.host,
                    .program = process.program,
                    .command = shell_command(process.command),
                    .binding = process.binding,
                    .unwinder = process.unwinder,
                    .notes = process.notes};
  return result;
}

std::unique_ptr<Input> open_sonde(const fs::path& path) {
  std::error_code error;
  const auto has_files = [](const fs::path& directory) {
    return !files_with_extension(directory, measurement::file_suffix).empty();
  };
  for (const auto& entry : fs::directory_iterator(path, error)) {
    const bool is_rank = entry.path().filename().string().starts_with("rank-");
    if (entry.path().extension() == measurement::file_suffix || (is_rank && has_files(entry.path())))
      return std::make_unique<SondeInput>(path);
  }
  return nullptr;
}

}  // namespace sonde::prof
