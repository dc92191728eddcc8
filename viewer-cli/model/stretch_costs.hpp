#pragma once

// One stretch of a run, as an experiment of its own, so that every view and finding follows it.
//
// Its time comes from the timelines or the trace. No other amount has a time of its own, so each is
// apportioned: if 30% of the time of a call path lies in the stretch, so do 30% of its calls and bytes.

#include <memory>

#include "viewer-cli/model/experiment.hpp"

namespace sonde::database {
struct Table;
}

namespace sonde::viewer {

inline constexpr std::string_view apportioning_remark =
    "In a stretch, counts, bytes and exact times are estimated from the share of each call path's time that "
    "lies in it.";

// Throws Error if the run has no time axis, or nothing of it lies in the stretch.
std::shared_ptr<const Experiment> stretch_of(std::shared_ptr<const Experiment> run, Stretch stretch);

// A table of the whole run's, with its amounts apportioned. The experiment is one of `stretch_of`.
const database::Table& apportioned(const Experiment& stretch, const database::Table& table);

}  // namespace sonde::viewer
