#pragma once

#include "viewer-cli/topics/gpu/collectives.hpp"
#include "viewer-cli/topics/topics.hpp"

namespace sonde::viewer {

WriteView report_gpu;
void summarise_gpu(const Analysis& analysis, Report& report);

inline constexpr std::string_view loader_remedy =
    "Give the DataLoader more num_workers, with a core for each, or prepare the data beforehand.";

Find find_gpu_problems, credit_gpu_work;
// That is worth a finding, in seconds of all the devices together.
double least_gpu_saving(std::span<const GpuDevice> devices);
void judge_gpu_work(const CallTree& tree, const GpuProfile& profile, std::span<const GpuDevice> devices,
                    std::vector<Finding>& findings);
void judge_gpu_communication(const Analysis& analysis, const GpuProfile& profile,
                             std::span<const GpuDevice> devices, std::vector<Finding>& findings);
// `least` is in seconds of one device.
void find_late_gpus(const Analysis& analysis, std::span<const GpuCollective> collectives, double devices,
                    double least, std::vector<Finding>& findings);

}  // namespace sonde::viewer
