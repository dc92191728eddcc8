#pragma once

#include <string_view>

#include "viewer-cli/model/experiment.hpp"

namespace sonde::viewer {

// Whether its one profile is the sum of all ranks and threads, as in a legacy database that kept no more.
// Their number is not known, and so neither is the elapsed time or a saving.
bool has_only_sums(const Experiment& experiment);

inline constexpr std::string_view summed_threads = "all ranks and threads together";

}  // namespace sonde::viewer
