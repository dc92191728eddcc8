#pragma once

#include "viewer-cli/topics/mpi/model.hpp"
#include "viewer-cli/topics/topics.hpp"

namespace sonde::viewer {

WriteView report_mpi, report_rank_waits;
std::vector<std::string> replay_warnings(const Analysis& analysis);
// Numbers for a few ranks, and shades for many.
void report_traffic(const Traffic& traffic, std::uint32_t rank_count, Report& report);
void write_mpip(const Analysis& analysis, Output& output);

Find find_communication, find_mpi_problems, find_late_ranks, credit_critical_path;
void judge_mpi_calls(const CallTree& tree, const MpiProfile& mpi, std::vector<Finding>& findings);

}  // namespace sonde::viewer
