#include "prof-db/input/input.hpp"

#include <algorithm>

#include "common/id.hpp"
#include "common/schema/openmp.hpp"
#include "common/schema/placeholders.hpp"
#include "prof-db/support/file_queries.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;

namespace {

struct PlaceholderName {
  char code[9];
  std::string_view name;
};

// Those that only hpcrun writes.
constexpr PlaceholderName hpcrun_placeholders[] = {
    {"*Unnorm ", ""},
    {"GPUTrace", name_of(schema::Placeholder::gpu_kernel)},
    {"OMP Idle", schema::openmp::idle_frame},
    {"OMPOvrHd", schema::openmp::overhead_frame},
    {"OMP Work", "<omp work>"},
    {"OMPBarrW", "<omp barrier wait>"},
    {"OMPTaskW", schema::openmp::task_wait_frame},
    {"OMPMtexW", "<omp mutex wait>"},
    {"OMPETask", "<omp expl task>"},
    {"OMPITask", "<omp impl task>"},
    {"OMPUresv", "<omp region unresolved>"},
    {"OMTAlloc", "<omp tgt alloc>"},
    {"OMTDelte", "<omp tgt delete>"},
    {"OMTKernl", "<omp tgt kernel>"},
    {"OMTCpIn ", "<omp tgt copyin>"},
    {"OMTCpOut", "<omp tgt copyout>"},
};

}  // namespace

std::uint64_t Label::hash() const {
  return mix(mix(mix(mix(stable_hash(name), stable_hash(file)), stable_hash(module)), line), offset);
}

std::uint64_t Module::hash() const { return mix(stable_hash(path), stable_hash(identity)); }

Label entry_label(EntryType type) {
  constexpr std::array names{"unknown entry", "main thread", "application thread"};
  return {.kind = ContextKind::entry, .name = names.at(index_of(type)), .offset = index_of(type)};
}

Label line_label(const std::string& file, std::uint32_t line) {
  return {.kind = ContextKind::line, .relation = Relation::lexical, .file = file, .line = line};
}

Label placeholder_label(std::uint64_t code) {
  if (const std::string_view name = name_of(schema::Placeholder{code}); !name.empty())
    return {.name = std::string(name)};
  for (const PlaceholderName& known : hpcrun_placeholders) {
    if (measurement::placeholder_code(known.code) == code) return {.name = std::string(known.name)};
  }
  std::string letters;
  for (int shift = 56; shift >= 0; shift -= 8) {
    const auto letter = static_cast<char>(code >> shift);
    letters += letter >= ' ' && letter <= '~' ? letter : '?';
  }
  return {.name = letters};
}

void sort_by_time(std::vector<TracePoint>& trace) {
  const auto earlier = [](const TracePoint& a, const TracePoint& b) { return a.time_ns < b.time_ns; };
  if (!std::is_sorted(trace.begin(), trace.end(), earlier))
    std::stable_sort(trace.begin(), trace.end(), earlier);
}

void TablePart::renumber_contexts(std::span<const std::uint32_t> new_numbers) {
  using measurement::ColumnType;
  auto number = numbers.begin();
  for (std::size_t row = 0; row < rows; ++row) {
    for (const ColumnType type : types) {
      if (type == ColumnType::context) *number = new_numbers[*number];
      if (type != ColumnType::text) ++number;
    }
  }
}

std::uint64_t Input::stamp(const fs::path& file) const { return file_stamp(file); }

}  // namespace sonde::prof
