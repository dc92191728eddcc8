#pragma once

// What views give to a report that has room for figures. Each has a bounded size, however large the job.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "viewer-cli/model/analysis.hpp"
#include "viewer-cli/report/illustrated.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

struct Breakdown;
class Distribution;
struct Finding;

// Its headline is empty if the run has no elapsed time.
RunVerdict verdict_of(const Analysis& analysis, std::span<const Finding> findings);
// What the elapsed time of each run went to.
Chart uses_by_run(const Breakdown& breakdown, std::vector<std::string> names);

// With their source lines.
void show_findings(const Analysis& analysis, std::span<const Finding> findings, Illustrated& page);

// Of one run or a comparison. `frame_of_node` gets the frame in which each node's cost is shown.
FlameFigure flame_of(const Analysis& analysis, std::vector<std::size_t>* frame_of_node = nullptr);
// With the run against time, if that is known.
FlameFigure flame_against_time(const Analysis& analysis);

// Bars for the first `shown` members, and charts of them all if there are more.
void show_distribution(const Distribution& distribution, const Metric& metric, std::size_t shown,
                       Illustrated& page);
// With no values.
Chart::Layer layer_of(Activity activity);

// The same choices with another metric. Null if it has that one already, or the user has named one.
std::unique_ptr<Analysis> preferring(const Analysis& analysis, std::size_t metric);

// The chapters that the summary has only on a page.
void show_course(const Analysis& analysis, const ViewOptions& options, Illustrated& page);
void show_other_views(const Analysis& analysis, const ViewOptions& options, Illustrated& page);

}  // namespace sonde::viewer
