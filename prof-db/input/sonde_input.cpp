// Sonde's own measurements: one file for each process image.
#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <mutex>

#include "common/id.hpp"
#include "common/interner.hpp"
#include "common/parallel.hpp"
#include "common/schema/generated_code.hpp"
#include "common/schema/time.hpp"
#include "common/text.hpp"
#include "hpcrun-like/format/reader.hpp"
#include "prof-db/input/open_calls.hpp"
#include "prof-db/input/readers.hpp"
#include "prof-db/support/file_queries.hpp"
#include "prof-db/support/looking.hpp"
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

// The run's clock is the database's first metric, and so the default one. The rest of wall time comes last,
// in a fixed order, whichever parts a process happened to meet first.
std::uint32_t position_of(const measurement::Process& process, std::size_t index) {
  const measurement::Metric& metric = process.metrics[index];
  if (metric.time_role == measurement::TimeRole::none) return index + 1;
  const std::string_view cpu = metric_name(schema::TimePart::cpu);
  if (metric.name == (metric.event.starts_with("REALTIME") ? schema::wall_time_metric : cpu)) return 0;
  const std::array order{schema::wall_time_metric, cpu, metric_name(schema::TimePart::ready),
                         schema::blocked_time_metric};
  return measurement::max_metrics + 1 + (std::ranges::find(order, metric.name) - order.begin());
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
    Profile profile{.facts = {identifiers_of(process_, source.identity), source.identity, source.counters},
                    .tables = tables_of(process_, source)};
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
    profile.lane.timeline = source.timeline;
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
      default: return labelled(label_of_generated_code(node.address));
    }
  }

  // Such code has other addresses in every process, so they would only scatter its cost.
  Label label_of_generated_code(std::uint64_t address) {
    if (const fs::path map = std::exchange(perf_map_, {}); !map.empty() && file_stamp(map) != 0) {
      try {
        generated_ = structure::read_perf_map(map);
      } catch (const Error& error) {
        problem = error.what();
      }
    }
    const structure::Statement* statement = generated_.find(address);
    if (statement == nullptr) return {.name = "<unmapped code>"};
    return {.name = generated_.scopes[index_of(statement->scope)].name,
            .module = std::string(schema::generated_code_module)};
  }

  const measurement::Process& process_;
  fs::path perf_map_;  // until it has been read
  structure::ModuleStructure generated_;
  Interner<Label> labels_;
  std::vector<std::uint32_t> named_;
};

std::string launcher_name(const measurement::Process& process) {
  constexpr std::string_view programs[] = {"mpirun",
                                           "mpiexec",
                                           "orterun",
                                           "prterun",
                                           "srun",
                                           "jsrun",
                                           "orted",
                                           "prte",
                                           "prted",
                                           "hydra_pmi_proxy",
                                           "hydra_bstrap_proxy",
                                           "pmi_proxy",
                                           "mpispawn"};
  // Debian adds the MPI's name, as in mpiexec.hydra.
  std::string name = fs::path(process.program).stem();
  if (std::ranges::count(programs, name) > 0) return name;
  const std::vector<std::string>& words = process.command;
  const bool is_torchrun = (words.size() > 1 && fs::path(words[1]).filename() == "torchrun") ||
                           (words.size() > 2 && words[1] == "-m" &&
                            (words[2] == "torch.distributed.run" || words[2] == "torch.distributed.launch"));
  return is_torchrun && name.starts_with("python") ? "torchrun" : "";
}

bool has_time_parts(const measurement::Process& process) {
  return std::ranges::count(process.metrics, measurement::TimeRole::part, &measurement::Metric::time_role) >
         0;
}

std::uint64_t cpu_ns(const measurement::Process& process) {
  return process.status.user_ns + process.status.system_ns;
}

std::uint64_t samples_of(const measurement::Process& process, std::string_view metric) {
  const std::size_t index =
      std::ranges::find(process.metrics, metric, &measurement::Metric::name) - process.metrics.begin();
  std::uint64_t samples = 0;
  for (const measurement::Profile& profile : process.profiles)
    samples += index < profile.samples_by_metric.size() ? profile.samples_by_metric[index] : 0;
  return samples;
}

// Whether it is no candidate for a rank's real program. Where waits are sampled too, a sample proves little:
// a script takes them while it waits for its command, and so may `hostname`.
bool is_idle(const measurement::Process& process) {
  constexpr std::uint64_t brief_ns = 20'000'000;
  if (std::ranges::all_of(process.profiles,
                          [](const auto& profile) { return profile.counters.samples == 0; }))
    return true;
  if (!has_time_parts(process)) return false;
  const std::uint64_t wall_ns = std::max(process.status.updated_ns, process.start_ns) - process.start_ns;
  if (cpu_ns(process) < brief_ns && wall_ns < 5 * brief_ns) return true;
  // Children that were killed with it have not been waited for, and are not in its count of their time.
  const bool has_children_at_work = process.status.children_cpu_ns > cpu_ns(process) ||
                                    2 * samples_of(process, metric_name(schema::TimePart::child)) >
                                        samples_of(process, schema::wall_time_metric);
  return has_children_at_work && 4 * cpu_ns(process) < wall_ns;
}

Lineage lineage_of(const measurement::Process& process) {
  // Children inherit a pause, and what they did then was not meant to be measured.
  const bool was_mostly_on = 2 * process.status.paused_cpu_ns <= cpu_ns(process);
  // Ranks that each have a container have the same pids. Those of an inner launch name the rank outside it.
  const std::vector<std::string> launch = split(process.launches, ',');
  const std::string outer_rank = launch.size() > 1 ? launch[1] : std::to_string(process.rank);
  return {.host = stable_hash(process.host + " " + outer_rank),
          .launch_pid = process.launch_pid,
          .pid = process.pid,
          .image = process.image,
          .cpu_ns = cpu_ns(process),
          .children_cpu_ns = was_mostly_on ? process.status.children_cpu_ns : 0};
}

Survey survey_of(const measurement::Process& process, const fs::path& file) {
  // It names no run, and would pass for the newest.
  if (process.host.empty() && process.profiles.empty())
    throw Error("cannot use " + file.string() + ": its process has written only the header");
  // A rank's real program comes first, before the scripts that started it and the helpers that it started.
  const unsigned standing = (is_idle(process) ? 4 : 0) + (process.status.ending == Ending::exec ? 2 : 0) +
                            (process.is_child ? 1 : 0);
  return {process.run,
          process.start_ns,
          process.rank,
          {standing, process.start_ns, process.pid},
          process.program,
          process.launches,
          launcher_name(process),
          process.rank_count,
          process.status.updated_ns,
          cpu_ns(process),
          process.is_child,
          lineage_of(process),
          mix(mix(mix(mix(stable_hash(process.host), process.start_ns), process.pid), process.image),
              process.rank)};
}

// A wrapper script or a helper that took no sample would only lower the mean over threads.
void drop_profiles_of_bystander(measurement::Process& process) {
  const bool is_bystander =
      (process.is_child || process.status.ending == Ending::exec) &&
      std::all_of(process.profiles.begin(), process.profiles.end(), [](const measurement::Profile& profile) {
        return profile.values.empty() && profile.rows.empty() && profile.counters.lost == 0;
      });
  if (is_bystander) process.profiles.clear();
}

void look_at_each(std::size_t count, const std::function<void(std::size_t)>& work) {
  parallel_for(count, threads_for_looking(count, 1),
               [&](std::size_t index, unsigned /*worker*/) { work(index); });
}

class SondeInput : public Input {
 public:
  using Input::Input;

  // Listing a large job takes seconds, so it is done once.
  std::vector<fs::path> files() const override {
    std::call_once(is_listed_, [this] { files_ = measurement::find_process_files(path(), look_at_each); });
    return files_;
  }

  Survey survey(const fs::path& file) const override {
    return survey_of(measurement::read_process(file, measurement::Detail::records), file);
  }

  Survey survey_with_totals(const fs::path& file, ProcessTotals& totals) const override {
    measurement::Process process = measurement::read_totals(file, tables_for_totals());
    Survey survey = survey_of(process, file);
    close_open_calls(process);
    drop_profiles_of_bystander(process);
    totals = totals_of(process);
    return survey;
  }

  Measurement read_without_calls(const fs::path& file) const override {
    return convert_process(measurement::read_process(file, measurement::Detail::timelines), file);
  }

  Measurement read(const fs::path& file, bool with_traces) const override {
    // The windows of MPI calls come with the traces.
    measurement::Process process = measurement::read_process(file, measurement::Detail::traces);
    for (measurement::Profile& profile : process.profiles) {
      if (!with_traces) profile.trace = {};
    }
    return convert_process(std::move(process), file);
  }

  // A file system's times can be coarser than a running process's updates.
  std::uint64_t stamp(const fs::path& file) const override {
    return mix(mix(file_stamp(file), measurement::last_update_ns(file)), file_stamp(perf_map_of(file)));
  }

 private:
  mutable std::once_flag is_listed_;
  mutable std::vector<fs::path> files_;
};

}  // namespace

Measurement convert_process(measurement::Process process, const fs::path& file) {
  const fs::path directory = fs::absolute(file).lexically_normal().parent_path().parent_path();
  close_open_calls(process);
  Measurement result{.mpi = std::move(process.mpi), .damage = process.damage};
  for (const measurement::Module& module : process.modules)
    result.modules.push_back(convert_module(module, directory));
  for (const measurement::Metric& metric : process.metrics) {
    // Format 1 states no units, but stores times alone in billionths.
    const bool is_format_1_time = metric.role == schema::Role::unstated && metric.scale == 1e-9;
    result.metrics.push_back(
        {.name = metric.name,
         .position = position_of(process, result.metrics.size()),
         .description = metric.name,
         .event = metric.event,
         .visibility = metric.name.starts_with("BLOCKED:") ? Visibility::hidden : Visibility::shown,
         .sampled = metric.sampled,
         .multiplexed = metric.multiplexed,
         .role = metric.role,
         .unit = is_format_1_time ? schema::Unit::seconds : metric.unit});
  }

  drop_profiles_of_bystander(process);
  Converter converter(process, perf_map_of(file));
  for (measurement::Profile& profile : process.profiles) {
    result.profiles.push_back(converter.convert(profile));
    for (std::size_t index = 0; index < profile.samples_by_metric.size(); ++index)
      result.metrics[index].samples += profile.samples_by_metric[index];
    profile = {};
  }
  if (!result.profiles.empty()) {
    result.profiles.front().lane.memory_limit = process.memory_limit;
    result.profiles.front().lane.readings = std::move(process.readings);
  }
  if (result.damage.empty()) result.damage = converter.problem;
  result.labels = std::move(converter).labels();

  result.process = {.known = true,
                    .is_child = process.is_child,
                    .skipped = process.skipped,
                    .exits_unseen = process.exits_unseen,
                    .rank = process.rank,
                    .rank_count = process.rank_count,
                    .pid = process.pid,
                    .image = process.image,
                    .start_ns = process.start_ns,
                    .status = process.status,
                    .run = process.run,
                    .host = process.host,
                    .program = process.program,
                    .command = shell_command(without_secrets(process.command)),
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
