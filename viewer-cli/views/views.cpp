#include "viewer-cli/views/views.hpp"

#include <fmt/format.h>

#include <array>

#include "viewer-cli/model/comparison.hpp"
#include "viewer-cli/text/choice.hpp"
#include "viewer-cli/views/changes.hpp"
#include "viewer-cli/views/flame.hpp"
#include "viewer-cli/views/gpu.hpp"
#include "viewer-cli/views/intercepted.hpp"
#include "viewer-cli/views/outline_report.hpp"
#include "viewer-cli/views/processes.hpp"
#include "viewer-cli/views/ranks.hpp"
#include "viewer-cli/views/source.hpp"
#include "viewer-cli/views/summary.hpp"
#include "viewer-cli/views/timeline.hpp"

namespace sonde::viewer {
namespace {

constexpr int schema_version = 1;

Shape top_down(const ViewOptions& options) { return options.frames_only ? Shape::calls : Shape::top_down; }

Shape bottom_up(const ViewOptions& /*options*/) { return Shape::bottom_up; }

Shape flat(const ViewOptions& options) {
  return options.by.empty() ? Shape::modules
                            : choose(flat_levels, options.by, "level of the flat view").value;
}

template <Shape (*shape)(const ViewOptions&)>
constexpr View outline_view(std::string_view name, std::string_view help) {
  return {name,
          help,
          "rows",
          [](const Analysis& analysis, const ViewOptions& options, Page& page) {
            print_outline(analysis, shape(options), options, page);
          },
          [](const Analysis& analysis, const ViewOptions& options, DataWriter& data) {
            write_outline(analysis, shape(options), options, data);
          },
          nullptr,
          true};
}

constexpr std::array views{
    View{"summary", "what matters most, and how far to trust it", "functions", print_summary, write_summary,
         nullptr, true},
    outline_view<top_down>("top-down", "the tree of calls, loops and lines"),
    outline_view<bottom_up>("bottom-up", "each function, with its callers below it"),
    outline_view<flat>("flat", "by module, file, function, loop and line"),
    View{"source", "source lines with their costs", "rows", print_source, write_source},
    View{"ranks", "the spread of a cost over ranks, threads or nodes", "rows", print_ranks, write_ranks},
    View{"flame", "a flame graph", "rows", print_flame, write_flame},
    View{"timeline", "what each thread ran, against time; needs a trace", "rows", print_timeline,
         write_timeline},
    View{"mpi", "time in MPI by rank and call site, message sizes, and traffic", "sites", print_mpi,
         write_mpi, has_mpi},
    View{"openmp", "parallel regions, and how their threads share the work", "regions", print_openmp,
         write_openmp, has_openmp},
    View{"kokkos", "Kokkos's kernels, memory over time, and deep copies", "kernels", print_kokkos,
         write_kokkos, has_kokkos},
    View{"memory", "the allocations behind the peak, the volume and the leaks", "sites", print_memory,
         write_memory, has_memory},
    View{"io", "reads and writes by call site", "sites", print_io, write_io, has_io},
    View{"gpu", "kernels and copies by the line that launched them, and why the GPUs idled", "kernels",
         print_gpu, write_gpu, has_gpu_data},
    View{"findings", "every finding", "findings", print_findings, write_findings},
    View{"processes", "each process, what it used and how it ended", "processes", print_processes,
         write_processes, [](const Experiment& experiment) { return experiment.run.is_recorded; }},
};

}  // namespace

std::span<const View> all_views() { return views; }

void print_view(const View& view, const Analysis& analysis, const ViewOptions& options, Page& page) {
  if (view.name != "summary") {
    const std::string limits = analysis.settings().limits();
    Line title(analysis.experiment().title, Style::strong);
    if (!analysis.experiment().is_comparison()) {
      title.add(fmt::format(" · {} {}", analysis.metric().name,
                            quantity(analysis.total(), analysis.metric().unit)));
    }
    page.add(title.add(limits.empty() ? "" : " · " + limits, Style::loop));
    if (const auto& comparison = analysis.experiment().comparison) {
      for (const std::string& warning : comparison_warnings(*comparison))
        page.add(warning_lines(warning, page.width()));
    }
    page.add(Line());
  }
  view.print(analysis, options, page);
}

void write_view(const View& view, const Analysis& analysis, const ViewOptions& options, DataWriter& data) {
  data.fact("schema", schema_version);
  data.fact("view", view.name);
  data.fact("title", analysis.experiment().title);
  const Comparison* comparison = analysis.experiment().comparison.get();
  data.fact("metric",
            comparison != nullptr ? comparison->runs[after_metric].measured().name : analysis.metric().name);
  data.fact("unit", unit_name(analysis.metric().unit));
  data.fact("total", analysis.total());
  data.fact("limits", text_or_nothing(analysis.settings().limits()));
  view.write(analysis, options, data);
  data.finish();
}

}  // namespace sonde::viewer
