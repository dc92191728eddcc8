#include "viewer-cli/commands/scaling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "common/error.hpp"
#include "viewer-cli/commands/input.hpp"
#include "viewer-cli/model/breakdown.hpp"
#include "viewer-cli/views/completeness.hpp"
#include "viewer-cli/views/scaling.hpp"

namespace sonde::viewer {
namespace {

constexpr std::size_t fewest_runs = 3;

void set_units(const Options& options, ScalingStudy& study) {
  std::vector<ScaledRun>& runs = study.runs;
  std::vector<RunSize> sizes;
  sizes.reserve(runs.size());
  for (const ScaledRun& run : runs) sizes.push_back(run.size);
  const ScalingUnit unit = scaling_unit(sizes);
  if (options.sizes.empty()) study.noun = noun_of(unit);
  for (std::size_t index = 0; index < runs.size(); ++index) {
    runs[index].units =
        options.sizes.empty() ? static_cast<double>(units_in(sizes[index], unit)) : options.sizes[index];
  }
  std::ranges::stable_sort(runs, {}, &ScaledRun::units);
  if (options.sizes.empty() && unit == ScalingUnit::none) {
    throw Error(
        "the runs have equally many ranks or working threads; if they differ in something else, give "
        "their sizes, as in --sizes 1,2,4");
  }
  if (runs.front().units == runs.back().units) throw Error("--sizes gives every run the same size");
}

}  // namespace

void write_scaling(const Options& options, Report& report) {
  const std::vector<std::string>& paths = options.paths;
  if (paths.size() < fewest_runs) throw Error("give three runs or more; `sonde diff` compares two");
  if (!options.sizes.empty() && options.sizes.size() != paths.size())
    throw Error(fmt::format("--sizes gives {} for {}", counted(options.sizes.size(), "size"),
                            counted(paths.size(), "run")));

  ScalingStudy study{.scaling = options.scaling == "weak" ? Scaling::weak : Scaling::strong};
  std::deque<Analysis> analyses;
  for (const std::string& path : paths) {
    const Analysis& analysis = analyses.emplace_back(Input(path, options).open(), options.settings);
    study.runs.push_back({.analysis = &analysis,
                          .path = path,
                          .size = size_of(analysis),
                          .elapsed = elapsed_seconds(analysis)});
    if (study.runs.back().elapsed <= 0)
      throw Error(path + " has no clock or only sums, so its elapsed time is not known");
  }
  set_units(options, study);
  for (const ScaledRun& run : study.runs) {
    const Analysis& other = *(&run == study.runs.data() ? study.runs.back() : study.runs.front()).analysis;
    if (const std::string flaw = why_incomplete(*run.analysis, other); !flaw.empty())
      study.warnings.push_back(fmt::format("{} is incomplete, so its figures mislead: {}.", run.path, flaw));
  }
  report_scaling(study, options.shown, report);
}

}  // namespace sonde::viewer
