#include <fmt/format.h>

#include "common/text.hpp"
#include "viewer-cli/topics/memory/topic.hpp"
#include "viewer-cli/views/metric_sites.hpp"

namespace sonde::viewer {
namespace {

Source memory_source() {
  return {
      "MEMORY",
      {{schema::memory::bytes_at_peak.name, "at_peak_bytes", "at peak"},
       {schema::memory::bytes_allocated.name, "allocated_bytes", "allocated"},
       {schema::memory::allocations.name, "allocations", "times"},
       {schema::memory::bytes_freed.name, "freed_bytes", "freed"},
       {schema::memory::bytes_leaked.name, "leaked_bytes", "leaked"}},
      {{"Live when each process had most", {0, 1, 2}}, {"Allocated", {1, 2, 3}}, {"Never freed", {4, 1, 2}}}};
}

}  // namespace

bool has_memory(const Experiment& experiment) { return has_any(experiment, memory_source()); }

void report_memory(const Analysis& analysis, const ViewOptions& options, Report& report) {
  report_source_sites(analysis, memory_source(), options, report);
  const std::optional<std::size_t> metric =
      analysis.experiment().metric_named(schema::memory::bytes_allocated.name);
  const std::string_view event = metric ? analysis.experiment().metrics[*metric].event : "";
  const std::optional<double> period = parse_number(event.substr(event.find('@') + 1));
  if (!period || *period <= 1) return;
  report.gap();
  report.paragraph({.text = fmt::format("Blocks under {} are sampled, so their figures are estimates; -e "
                                        "MEMORY,exact follows every block.",
                                        quantity(*period, Unit::bytes)),
                    .style = Style::faint});
}

}  // namespace sonde::viewer
