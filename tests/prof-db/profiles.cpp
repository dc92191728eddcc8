#include "tests/prof-db/profiles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <random>

#include "common/files.hpp"
#include "hpcrun-like/format/writer.hpp"

namespace sonde::testing {

namespace fs = std::filesystem;
using measurement::NodeKind;
using measurement::placeholder_code;

namespace {

measurement::Profile random_profile(std::mt19937_64& random, std::uint32_t number, std::size_t nodes) {
  const auto below = [&](std::size_t limit) { return static_cast<std::uint32_t>(random() % limit); };
  measurement::Profile profile{.identity = {.number = number},
                               .counters = {.threads = 1, .samples = nodes, .whole = nodes}};
  if (number == 2) profile.identity = {measurement::ProfileKind::gpu_stream, 7, 1, 3};
  profile.samples_by_metric = {nodes, 0, 0};
  profile.nodes = {{}, {0, NodeKind::entry, number == 0 ? 1U : 2U}, {0, NodeKind::entry, 0}};
  for (std::size_t count = 0; count < nodes; ++count) {
    const std::uint32_t parent = 1 + below(profile.nodes.size() - 1);
    const std::array<measurement::Node, 6> choices{
        {{parent, NodeKind::code, 0, 0x1000 + 16 * below(8)},
         {parent, NodeKind::code, 0, 0x1000 + 16 * below(8)},
         {parent, NodeKind::code, 1, 0x20 + below(2)},
         {parent, NodeKind::named, below(2), below(3)},
         {parent, NodeKind::placeholder, 0, placeholder_code("GPUKernl")},
         {parent, NodeKind::unmapped, 0, 0x7000 + below(4)}}};
    profile.nodes.push_back(choices.at(below(choices.size())));
    profile.values.push_back({1 + below(profile.nodes.size() - 1), below(3), 1 + below(1'000'000'007)});
    profile.trace.push_back({1'700'000'000'000'000'000 + 1000 * count, below(profile.nodes.size())});
  }
  profile.rows.push_back({0, {number, below(profile.nodes.size())}, {"label"}});
  return profile;
}

}  // namespace

measurement::Process random_process(std::uint32_t rank, std::uint64_t seed, std::size_t nodes) {
  using measurement::ColumnType;
  measurement::Process process{
      .run = "run", .rank = rank, .has_rank = true, .traced = true, .pid = 100 + rank};
  process.host = fmt::format("node{}", rank / 4);
  process.program = "/no/such/app";
  process.command = {"app", "two words"};
  process.start_ns = 1'700'000'000'000'000'000;
  process.status = {.updated_ns = process.start_ns + 2'000'000'000,
                    .user_ns = 1'500'000'000,
                    .ending = measurement::Ending::exit};
  process.modules = {{.path = "/no/such/app", .build_id = "abcd", .is_program = true},
                     {.path = "/no/such/lib.so"}};
  process.names = {{"solve", "/no/such/solver.py", 1}, {"région <1>"}};
  process.metrics = {{"CPUTIME (sec)", "CPUTIME@5000", 1e-9},
                     {"GKER (sec)", "gpu=cuda", 1e-9, false, true},
                     {"Bytes", "IO", 1, false}};
  process.tables = {{"things", {{"count"}, {"name", ColumnType::text}, {"place", ColumnType::context}}}};
  std::mt19937_64 random(seed * 1'000'003 + rank);
  for (std::uint32_t number = 0, count = 1 + random() % 3; number < count; ++number)
    process.profiles.push_back(random_profile(random, number, nodes));
  return process;
}

void add_timelines(measurement::Process& process, std::size_t points, std::size_t readings) {
  std::mt19937_64 random(process.rank);
  const std::uint64_t length_ns = process.status.updated_ns - process.start_ns;
  for (measurement::Profile& profile : process.profiles) {
    profile.timeline = {std::bit_ceil(length_ns / points)};
    while (profile.timeline.points.size() < points)
      profile.timeline.points.emplace_back(1 + random() % (profile.nodes.size() - 1), schema::TimePart::cpu);
  }
  process.memory_limit = {std::uint64_t{1} << 36};
  process.readings.resize(readings);
  for (std::uint64_t count = 0; schema::timeline::Reading & reading : process.readings)
    reading = {.time_ns = process.start_ns + length_ns * ++count / readings,
               .resident_kib = 9000,
               .anonymous_kib = 5000};
}

fs::path save(const measurement::Process& process, const fs::path& directory) {
  fs::path file = directory / fmt::format("rank-{:06}/{}-{}-{}.sonde", process.rank, process.host,
                                          process.pid, process.image);
  fs::create_directories(file.parent_path());
  write_file(file, measurement::serialise(process));
  return file;
}

BigEndianWriter& BigEndianWriter::number(std::uint64_t value, int size) {
  while (size-- > 0) bytes += static_cast<char>(value >> 8 * size);
  return *this;
}

BigEndianWriter& BigEndianWriter::real(double value) {
  return number(std::bit_cast<std::uint64_t>(value), 8);
}

BigEndianWriter& BigEndianWriter::string(const std::string& text) {
  number(text.size(), 4).bytes += text;
  return *this;
}

std::string HpcrunFile::profile_bytes() const {
  BigEndianWriter out{"HPCRUN-profile____04.00b"}, footer;
  footer.number(0, 8);
  const auto next_section = [&] {
    footer.number(out.bytes.size(), 8);
    out.bytes.resize((out.bytes.size() + 1023) / 1024 * 1024);
    footer.number(out.bytes.size(), 8);
  };
  out.number(1, 4).string("program-name").string(program);
  next_section();
  out.number(modules.size(), 4);
  for (int id = 1; const std::string& module : modules) out.number(id++, 2).string(module).number(1, 8);
  next_section();
  out.number(nodes.size(), 8);
  for (const Node& node : nodes)
    out.number(node.id, 4)
        .number(node.parent, 4)
        .number(node.module, 2)
        .number(node.address, 8)
        .number(node.unwound ? 1 : 0, 1);
  next_section();
  out.number(metrics.size(), 4);
  for (const Metric& metric : metrics) {
    out.string(metric.name).string("about " + metric.name);
    out.number(0x0100, 2)
        .number(metric.is_real ? 2 : 1, 1)
        .number(metric.on_function ? 1 : 0, 1)
        .number(0x0101, 4)
        .number(0, 8);
    out.number(metric.period, 8).string(metric.formula).string("").number(0, 4).real(0).number(0, 8);
  }
  next_section();
  out.number(database::id_kind_names.size(), 2);
  for (int kind = 0; const std::string_view name : database::id_kind_names)
    out.number(kind++, 2).string(std::string(name));
  next_section();
  out.number(3, 2).number(0x4001, 2).number(0xa8c0 + rank / 2, 8).number(0, 8);
  out.number(0xc002, 2).number(rank, 8).number(rank, 8).number(0xc003, 2).number(thread, 8).number(thread, 8);
  out.number(values.size(), 8).number(values.size(), 4);
  for (const Value& value : values) {
    (metrics[value.metric].is_real ? out.real(value.amount)
                                   : out.number(static_cast<std::uint64_t>(value.amount), 8))
        .number(value.metric, 2);
  }
  for (int index = 0; const Value& value : values) out.number(value.node, 4).number(index++, 8);
  out.number(0x656e6421, 4).number(values.size(), 8);
  next_section();
  return out.bytes + footer.bytes + "HPCRUNsm";
}

std::string HpcrunFile::trace_bytes() const {
  BigEndianWriter out{"HPCRUN-trace______01.01b"};
  out.number(0, 8);
  for (const auto& [time, node] : trace) out.number(time, 8).number(node, 4);
  return out.bytes;
}

void HpcrunFile::save(const fs::path& directory) const {
  const std::string stem = fmt::format("{}-{:06}-{:03}-0000a8c0-1-0", program, rank, thread);
  fs::create_directories(directory);
  write_file(directory / (stem + ".hpcrun"), profile_bytes());
  if (!trace.empty()) write_file(directory / (stem + ".hpctrace"), trace_bytes());
}

HpcrunFile example_hpcrun_file() {
  return {.modules = {"/no/such/app", "kernel_symbols/vmlinux.host", "/moved/away/logical/python.0000beef"},
          .nodes = {{2, 0, 0, placeholder_code("^Primary")},
                    {4, 2, 0, placeholder_code("| Main  ")},
                    {7, 4, 1, 0x1000},
                    {8, 7, 2, 0xffff0010},
                    {10, 8, 2, 0xffff0120},
                    {13, 7, 3, 5ULL << 32 | 12},
                    {14, 2, 0, placeholder_code("^Partial")},
                    {16, 14, 1, 0x1010},
                    {19, 2, 0, placeholder_code("NoActvty")},
                    {20, 7, 0, placeholder_code("OMP Idle")},
                    {22, 7, 0, placeholder_code("Whatever")},
                    {24, 22, 1, 0x1020, false},
                    {26, 2, 1, 0x1030}},
          .metrics = {{"CPUTIME (sec)"},
                      {"cycles", false, true, 1000},
                      {.name = "rate", .formula = "max(#1/#0, -2^2)"}},
          .values =
              {{10, 0, 1}, {13, 0, 2}, {13, 1, 3}, {16, 0, 0.5}, {20, 0, 1.5}, {24, 0, 0.25}, {26, 0, 2.25}},
          .trace = {{100, 19}, {110, 19}, {130, 13}, {120, 7}, {140, 99}, {150, 19}}};
}

std::string example_kernel_symbols() {
  return "ffff0100 t read_block\t[ext4]\nffff0000 T sys_read\nffff0000 T sys_read_alias\nffff0008 d "
         "some_data\n";
}

std::string example_logical_names() {
  BigEndianWriter out{"HPCLOGICAL"};
  out.number(4, 4).string("main").number(0, 1).string("/no/such/a.py").number(1, 4);
  return out.number(5, 4).string("_Z4worki").number(1, 1).string("/no/such/a.py").number(10, 4).bytes;
}

bool is_well_formed(const prof::Measurement& measurement) {
  bool holds = true;
  for (const prof::Profile& profile : measurement.profiles) {
    const std::size_t count = profile.frames.size();
    for (std::size_t index = 1; holds && index < count; ++index) {
      const prof::Frame& frame = profile.frames[index];
      const bool is_code = frame.kind == prof::FrameKind::code;
      holds = frame.parent < index &&
              frame.reference < (is_code ? measurement.modules.size() : measurement.labels.size()) &&
              (frame.parent == 0) ==
                  (!is_code && measurement.labels[frame.reference].kind == prof::ContextKind::entry);
    }
    for (const prof::Value& value : profile.values)
      holds = holds && value.frame > 0 && value.frame < count && value.metric < measurement.metrics.size();
    for (std::size_t index = 0; index < profile.trace.size(); ++index) {
      holds = holds && profile.trace[index].item < count &&
              (index == 0 || profile.trace[index - 1].time_ns <= profile.trace[index].time_ns);
    }
  }
  return holds;
}

}  // namespace sonde::testing
