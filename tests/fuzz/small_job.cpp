#include "tests/fuzz/small_job.hpp"

#include "common/files.hpp"
#include "common/schema/gpu.hpp"
#include "common/schema/hangs.hpp"
#include "common/schema/io.hpp"
#include "common/schema/kokkos.hpp"
#include "common/schema/mpi_speed.hpp"
#include "common/schema/nccl.hpp"
#include "common/schema/nccl_windows.hpp"
#include "common/schema/openmp.hpp"
#include "common/schema/processor.hpp"
#include "common/schema/system.hpp"
#include "prof-db/builder.hpp"
#include "prof-db/input/readers.hpp"
#include "viewer-cli/model/rank_sample.hpp"
#include "viewer-cli/report/renderers.hpp"
#include "viewer-cli/views/views.hpp"

namespace sonde::fuzz {
namespace {

constexpr std::uint64_t some_node = 4;

// With no numbers given, each is that of a node.
template <class Row>
void add(measurement::Process& process, std::vector<std::uint64_t> numbers = {}) {
  numbers.resize(Row::number_names.size(), some_node);
  std::vector<std::string> texts;
  if constexpr (schema::HasTexts<Row>) texts.assign(Row::text_names.size(), "text");
  testing::add_row(process, Row::table, schema::columns_of<Row>.data(), numbers, texts);
}

template <class... Rows>
void add_each(measurement::Process& process) {
  (add<Rows>(process), ...);
}

void add_nccl_windows(measurement::Process& process) {
  using namespace schema::nccl;
  constexpr std::uint64_t second = 1'000'000'000;
  const std::uint64_t start = process.start_ns, entry = start + process.rank * 1000;
  add<WindowsRow>(process, {start, start + 2 * second, 26, 0, 20});
  add<PartRow>(process, {some_node, entry, entry, start + second, static_cast<std::uint64_t>(Need::all), 7, 0,
                         process.rank, 0, job_ranks});
  add<InstantRow>(process, {some_node, start + second + 1});
  add<BlockedRow>(process, {some_node, 100 * second});
}

}  // namespace

std::string rank_file(std::uint32_t rank, testing::LargeJob::Fault fault, bool with_nccl) {
  using namespace schema;
  const testing::LargeJob job{
      .ranks = job_ranks, .ranks_on_host = 2, .steps = 3, .cold_nodes = 6, .fault = fault, .culprit = 1};
  measurement::Process process = job.process_of(rank);
  add_each<io::FileRow, io::RequestRow, kokkos::KernelRow, kokkos::CopyRow, kokkos::LabelRow,
           kokkos::UsageRow, kokkos::EventRow, openmp::RegionRow, gpu::KernelRow, gpu::DeviceRow,
           gpu::LossRow, nccl::CollectiveRow, system::FaultRow, system::HoldRow, processor::ProcessorRow,
           processor::SpanRow, processor::PenaltyRow, processor::DenormalRow, mpi::SpeedRow, hangs::StayRow,
           hangs::ChannelRow>(process);
  if (with_nccl) add_nccl_windows(process);
  return job.file_of(process);
}

void save_rank(const std::filesystem::path& job, std::uint32_t rank, std::string_view file) {
  const std::filesystem::path directory = job / ("rank-" + std::to_string(rank));
  create_directories(directory);
  write_file(directory / "a.sonde", file);
}

void build_job(const std::filesystem::path& job, const std::filesystem::path& database, bool as_sample) {
  prof::Inputs inputs;
  inputs.push_back(prof::open_input(job, prof::Accept::measurements));
  prof::Team alone;
  // As `foreign`, the builder opens none of the paths that the input names outside its directory.
  prof::build_database(inputs,
                       {.output = database,
                        .force = true,
                        .typical_ranks = as_sample ? 1U : 0U,
                        .foreign = true,
                        .verbosity = -1},
                       alone);
}

void write_views(const std::filesystem::path& database) {
  const viewer::Analysis analysis(viewer::open_experiment(database), {});
  for (const viewer::View& view : viewer::all_views()) {
    if (view.name != "summary" && is_sample(analysis.experiment())) continue;
    try {
      viewer::text_lines({}, [&](viewer::Report& report) { write_view(view, analysis, {}, report); });
    } catch (const Error&) {
      if (view.name == "summary") throw;  // The others may have nothing to show.
    }
  }
}

}  // namespace sonde::fuzz
