// An MPI job that runs on paper. It leaves what real ranks would have recorded, and it knows the truth: each
// wait is taken from its definition as it happens, and each rank carries forward the longest chain of work
// that led to it. That shares nothing with the replay, which matches by numbers and walks backwards.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/schema/mpi_waits.hpp"
#include "prof-db/input/input.hpp"

namespace sonde::testing {

class SimulatedJob {
 public:
  using Kind = schema::mpi::OperationKind;
  using Seconds = std::map<std::string, double>;  // by function

  struct Measuring {
    std::uint32_t ranks_on_host = 1;
    double most_skew = 0, most_drift = 0;
    unsigned stratum_bits = 26, halvings = 0;  // odd ranks keep twice as much, if there are any
    std::vector<std::uint32_t> absent;
    double recorded_of_first = 1;  // the share of rank 0's calls that was written before it was killed
  };

  explicit SimulatedJob(std::uint32_t ranks);
  SimulatedJob(const SimulatedJob&) = delete;
  SimulatedJob& operator=(const SimulatedJob&) = delete;
  ~SimulatedJob();

  // Each is called from main.
  void compute(std::uint32_t rank, const std::string& function, double seconds);
  void lack_core(std::uint32_t rank, const std::string& function, double seconds);
  // MPI_Send and MPI_Recv. A synchronous send returns only after the receive has begun.
  void message(std::uint32_t from, std::uint32_t to, int tag, bool is_synchronous);
  // With both neighbours on a line, by MPI_Irecv, MPI_Isend and MPI_Waitall.
  void exchange_halos();
  // The root is a place among the members; none stands for the whole world.
  void collective(Kind kind, std::vector<std::uint32_t> members = {}, std::uint32_t root = 0);
  // All ranks leave together, as from MPI_Win_fence, and no record says why.
  void fence();

  double elapsed() const;
  double waited(std::uint32_t rank, schema::mpi::Part part) const;
  Seconds critical_path() const;
  Seconds mean_times() const;
  std::size_t calls() const;

  // They refer to this job.
  prof::Inputs inputs(const Measuring& measuring) const;

 private:
  struct Rank;
  struct Arrival;
  class Input;

  std::uint32_t node_of(const std::string& function);
  Arrival arrival(std::uint32_t rank) const;
  std::uint32_t call(std::uint32_t rank, const std::string& function, const Arrival* awaited,
                     schema::mpi::Part part);
  void post(std::uint32_t rank, schema::mpi::Operation operation, std::uint32_t call);

  std::vector<Rank> ranks_;
  std::vector<std::string> functions_;
  std::map<std::vector<std::uint32_t>, std::pair<std::uint64_t, std::uint32_t>>
      communicators_;  // name and count
};

}  // namespace sonde::testing
