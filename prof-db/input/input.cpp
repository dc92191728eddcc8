#include "prof-db/input/input.hpp"

#include <algorithm>

#include "common/id.hpp"
#include "prof-db/support/file_queries.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;

namespace {

struct PlaceholderName {
  char code[9];
  const char* name;
};

constexpr PlaceholderName placeholder_names[] = {
    {"DeepStck", "<outer frames omitted>"},
    {"Unsample", "<not sampled>"},
    {"*Unnorm ", ""},
    {"GPUKernl", "<gpu kernel>"},
    {"GPUTrace", "<gpu kernel>"},
    {"GPU Sync", "<gpu sync>"},
    {"GPUCp?2?", "<gpu copy>"},
    {"GPUCpH2D", "<gpu copyin>"},
    {"GPUCpD2H", "<gpu copyout>"},
    {"GPUAlloc", "<gpu alloc>"},
    {"GPUDelte", "<gpu delete>"},
    {"GPUMemst", "<gpu memset>"},
    {"OMP Idle", "<omp idle>"},
    {"OMPOvrHd", "<omp overhead>"},
    {"OMP Work", "<omp work>"},
    {"OMPBarrW", "<omp barrier wait>"},
    {"OMPTaskW", "<omp task wait>"},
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
  for (const PlaceholderName& known : placeholder_names) {
    if (measurement::placeholder_code(known.code) == code) return {.name = known.name};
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
