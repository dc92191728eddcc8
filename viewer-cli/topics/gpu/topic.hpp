#pragma once

#include "viewer-cli/topics/gpu/model.hpp"
#include "viewer-cli/topics/topics.hpp"

namespace sonde::viewer {

WriteView report_gpu;
void summarise_gpu(const Analysis& analysis, Report& report);

Find find_gpu_problems, credit_gpu_work;
// That is worth a finding, in seconds of all the devices together.
double least_gpu_saving(std::span<const GpuDevice> devices);
void judge_gpu_work(const CallTree& tree, const GpuProfile& profile, std::span<const GpuDevice> devices,
                    std::vector<Finding>& findings);
void judge_gpu_communication(const Analysis& analysis, const GpuProfile& profile,
                             std::span<const GpuDevice> devices, std::vector<Finding>& findings);

}  // namespace sonde::viewer
