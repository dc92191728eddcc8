#pragma once

#include "viewer-cli/topics/kokkos/model.hpp"
#include "viewer-cli/topics/topics.hpp"

namespace sonde::viewer {

WriteView report_kokkos;
void write_kokkos_memory(const Analysis& analysis, const AddFile& add);

}  // namespace sonde::viewer
