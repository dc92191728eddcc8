#include "prof-db/merge/hot_code.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <numeric>

#include "common/id.hpp"
#include "common/parallel.hpp"
#include "common/schema/time.hpp"
#include "prof-db/format/source_rows.hpp"
#include "prof-db/merge/fork_roots.hpp"
#include "structure/range.hpp"

namespace sonde::prof {
namespace {

using database::TableBuilder;

// An instruction costs nothing while its thread is off the CPU.
bool is_spent_by_instructions(const Metric& metric, const std::vector<Metric>& all) {
  const std::string_view cpu = metric_name(schema::TimePart::cpu);
  const bool has_cpu = std::ranges::find(all, cpu, &Metric::name) != all.end();
  return metric.sampled && (metric.name == cpu || !has_cpu || !schema::is_time_metric(metric.name));
}

class CodeTables {
 public:
  // Gives the function's instructions with their rows.
  template <class Note>
  void add(const std::string& module, const structure::MachineFunction& function, Note note) {
    const std::size_t first_loop = loops_.rows(), first_instruction = instructions_.rows();
    for (const structure::MachineLoop& loop : function.loops) {
      append_row(loops_, schema::code::LoopRow{functions_.rows(), first_loop + loop.parent, loop.address,
                                               loop.is_whole, loop.is_innermost, index_of(loop.dependence),
                                               loop.spins, loop.float_registers});
    }
    append_row(functions_,
               schema::code::FunctionRow{function.address, function.vector_bits, function.is_unoptimised,
                                         index_of(function.instruction_set)},
               {module, function.name, function.producer, function.checks});
    for (const structure::MachineInstruction& one : function.instructions) {
      const auto [file, is_new] = file_rows_.try_emplace(one.file, files_.rows());
      if (is_new) append_row(files_, schema::code::FileRow{}, {one.file});
      note(one, instructions_.rows());
      append_row(instructions_,
                 schema::code::InstructionRow{
                     first_loop + one.loop, one.begin, file->second, one.line, first_instruction + one.blamed,
                     index_of(one.operation), one.is_float, one.element_bits, one.lanes, one.loads,
                     one.stores, index_of(one.access), one.stride, one.is_check, one.moving.number,
                     one.moving.scale, one.resting.number, one.resting.scale, one.is_scalable},
                 {one.text, one.callee});
    }
  }

  std::vector<TableBuilder> with(TableBuilder costs) && {
    if (instructions_.rows() == 0) return {};
    return {std::move(functions_), std::move(loops_), std::move(files_), std::move(instructions_),
            std::move(costs)};
  }

 private:
  TableBuilder functions_{std::string(schema::code::FunctionRow::table)};
  TableBuilder loops_{std::string(schema::code::LoopRow::table)};
  TableBuilder files_{std::string(schema::code::FileRow::table)};
  TableBuilder instructions_{std::string(schema::code::InstructionRow::table)};
  std::map<std::string_view, std::size_t> file_rows_;
};

struct InstructionPlace : structure::Range {
  std::size_t row = 0;
};

}  // namespace

HotCode::HotCode(const Job& job, const Collection& collection) {
  constexpr std::size_t most_series = 8;
  constexpr double microseconds = 1e6, largest_amount = 1e18;
  const std::vector<Metric>& metrics = collection.metrics.measured;
  const std::vector<std::uint32_t>& frames = collection.frame_numbers;
  const std::size_t frame_count = frames.empty() ? 0 : std::ranges::max(frames) + 1;
  std::vector<std::size_t> series_of(metrics.size(), most_series);
  for (std::size_t metric = 0; metric < metrics.size() && series_.size() < most_series; ++metric) {
    if (!is_spent_by_instructions(metrics[metric], metrics)) continue;
    series_of[metric] = series_.size();
    const bool is_seconds = metrics[metric].unit == schema::Unit::seconds;
    series_.push_back({static_cast<std::uint16_t>(metric), is_seconds ? microseconds : 1,
                       static_cast<double>(metrics[metric].samples),
                       std::vector<std::uint64_t>(frame_count)});
  }
  if (series_.empty()) return;
  job.team.together([&] {
    std::vector<std::vector<Value>> buffers(job.settings.threads);
    parallel_for(collection.profiles.size(), job.settings.threads, [&](std::size_t profile, unsigned worker) {
      collection.spool->read_values(collection.profiles[profile], buffers[worker]);
      for (const Value& value : buffers[worker]) {
        const std::size_t index = series_of[collection.metric_numbers[value.metric]];
        if (index == most_series || value.end != ChainEnd::last) continue;
        const double amount = std::clamp(value.amount * series_[index].scale, 0.0, largest_amount);
        std::atomic_ref(series_[index].by_frame[frames[value.frame]])
            .fetch_add(static_cast<std::uint64_t>(amount), std::memory_order_relaxed);
      }
    });
  });
  for (Series& series : series_) {
    job.team.reduce(series.by_frame,
                    [](std::vector<std::uint64_t>& sums, const std::vector<std::uint64_t>& more) {
                      sums.resize(std::max(sums.size(), more.size()));  // a member knows only its own frames
                      std::transform(more.begin(), more.end(), sums.begin(), sums.begin(), std::plus());
                    });
  }
}

void HotCode::weigh(const Frames& frames, SampledBinaries& sampled) {
  binary_of_module_ = sampled.binary_of_module;
  for (const SampledBinary& binary : sampled.binaries) binaries_.push_back({binary.module.path});
  std::vector<std::vector<std::uint64_t>> sums(sampled.binaries.size());
  for (const Series& series : series_) {
    for (std::size_t binary = 0; binary < sums.size(); ++binary)
      sums[binary].assign(sampled.binaries[binary].addresses.size(), 0);
    // A loop whose time is in what it calls is as hot as the callee.
    std::vector<std::uint64_t> weights = series.by_frame;
    for (std::size_t frame = 1; frame < weights.size(); ++frame)
      weights[frames.frames[frame].parent] += series.by_frame[frame];
    for (std::size_t index = 1; index < weights.size(); ++index) {
      const Frame& frame = frames.frames[index];
      if (frame.kind != FrameKind::code || weights[index] == 0) continue;
      const std::uint32_t binary = binary_of_module_[frame.reference];
      const std::vector<std::uint64_t>& addresses = sampled.binaries[binary].addresses;
      sums[binary][std::ranges::lower_bound(addresses, frame.address) - addresses.begin()] += weights[index];
    }
    // In a short run, one sample would make any function hot.
    constexpr double enough_samples = 800;
    const double total = static_cast<double>(std::accumulate(series.by_frame.begin(), series.by_frame.end(),
                                                             std::uint64_t{1})) *
                         (series.samples > 0 ? std::max(enough_samples / series.samples, 1.0) : 1);
    for (std::size_t binary = 0; binary < sums.size(); ++binary) {
      SampledBinary& one = sampled.binaries[binary];
      one.shares.resize(one.addresses.size());
      for (std::size_t index = 0; index < one.shares.size(); ++index) {
        one.shares[index] = {
            one.addresses[index],
            std::max(one.shares[index].share, static_cast<double>(sums[binary][index]) / total)};
      }
    }
  }
}

void HotCode::add(std::size_t binary, const structure::ModuleStructure& structure) {
  binaries_[binary].functions = structure.hot_code;
}

std::vector<TableBuilder> HotCode::tables(const Frames& frames, std::span<const Placement> placements) const {
  // The binaries' numbers depend on the order in which files were read.
  std::vector<std::size_t> order(binaries_.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<std::string_view> identities(order.size());
  for (std::size_t module = 0; module < frames.modules.size(); ++module)
    identities[binary_of_module_[module]] = frames.modules[module].identity;
  std::ranges::sort(order, {},
                    [&](std::size_t binary) { return std::tie(binaries_[binary].path, identities[binary]); });

  CodeTables tables;
  std::vector<std::vector<InstructionPlace>> places(binaries_.size());
  for (const std::size_t binary : order) {
    for (const structure::MachineFunction& function : binaries_[binary].functions) {
      tables.add(binaries_[binary].path, function,
                 [&](const structure::MachineInstruction& one, std::size_t row) {
                   places[binary].push_back({{one.begin, one.end}, row});
                 });
    }
    structure::make_disjoint(places[binary]);
  }

  std::map<std::array<std::uint64_t, 3>, std::pair<std::uint64_t, std::uint64_t>> costs;
  for (const Series& series : series_) {
    std::vector<std::uint64_t> called(series.by_frame.size());
    for (std::size_t index = called.size(); index-- > 1;) {
      const Frame& frame = frames.frames[index];
      const std::uint64_t own = series.by_frame[index];
      if (!is_fork(frames, frame)) called[frame.parent] += own + called[index];
      if (frame.kind != FrameKind::code || own + called[index] == 0) continue;
      if (const auto* place =
              structure::find_range(places[binary_of_module_[frame.reference]], frame.address)) {
        auto& cost = costs[{placements[index].last, place->row, series.metric}];
        cost = {cost.first + own, cost.second + called[index]};
      }
    }
  }
  TableBuilder table{std::string(schema::code::CostRow::table)};
  for (const auto& [key, cost] : costs)
    append_row(table, schema::code::CostRow{key[0], key[1], key[2], cost.first, cost.second});
  return std::move(tables).with(std::move(table));
}

}  // namespace sonde::prof
