#pragma once

// The efficiencies of the POP model, from MPI_Init to MPI_Finalize. Useful time is that outside MPI.

#include <optional>

#include "viewer-cli/report/report.hpp"
#include "viewer-cli/topics/mpi/replayed.hpp"

namespace sonde::viewer {

struct Efficiency {
  double elapsed = 0;
  double mean_useful = 0, most_useful = 0;  // of a rank
  std::optional<double> useful_on_path;     // which only a replay tells
  std::uint32_t busiest_rank = 0;
  std::string_view library = "MPI";

  double parallel() const { return share_of(mean_useful, elapsed); }
  double load_balance() const { return share_of(mean_useful, most_useful); }
  double communication() const { return share_of(most_useful, elapsed); }
  // These two are the factors of the last.
  std::optional<double> serialisation() const;
  std::optional<double> transfer() const;
};

// Nothing for fewer than two ranks, or if their MPI calls were not measured.
std::optional<Efficiency> efficiency_of(const Analysis& analysis);

// The group `efficiency`, and a paragraph.
void report_efficiency(const Analysis& analysis, Report& report);

}  // namespace sonde::viewer
