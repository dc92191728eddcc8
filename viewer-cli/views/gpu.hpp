#pragma once

// The GPUs: how busy each was, what ran there and which line asked for it, and why they sat idle.

#include "viewer-cli/model/gpu.hpp"
#include "viewer-cli/text/data.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

void print_gpu(const Analysis& analysis, const ViewOptions& options, Page& page);
void write_gpu(const Analysis& analysis, const ViewOptions& options, DataWriter& data);

struct GpuSummary {
  Lines overview;  // with the heading; empty if no GPU was measured
  Lines work;
};

GpuSummary gpu_summary(const Analysis& analysis, int width);

}  // namespace sonde::viewer
