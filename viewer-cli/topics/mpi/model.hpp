#pragma once

// What -e MPI recorded for the chosen ranks.

#include <limits>
#include <map>

#include "common/schema/mpi.hpp"
#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

// A sum, and the extremes of what went into it.
struct Tally {
  double sum = 0;
  double min = std::numeric_limits<double>::infinity();
  double max = 0;

  Tally& operator+=(const Tally& other);
};

struct MpiCalls {
  double count = 0;
  Tally seconds;
  double out_bytes = 0;  // sent or written
  double in_bytes = 0;
  Tally stated_bytes;  // by the calls' counts, as mpiP takes them

  MpiCalls& operator+=(const MpiCalls& other);
};

struct Messages {
  double count = 0;
  double bytes = 0;

  Messages& operator+=(const Messages& other);
};

// By the power of two that they do not exceed.
using MessageSizes = std::map<double, Messages>;

struct MpiSite {
  std::string_view call;  // "Send"
  std::string_view kind;  // one of schema::mpi::kinds
  CallSite site;
  MpiCalls total;
  std::map<std::uint32_t, MpiCalls> by_rank;
  MessageSizes sizes;

  std::string name() const { return "MPI_" + std::string(call); }
};

struct MpiRank {
  double application_seconds = 0;  // from MPI_Init to MPI_Finalize
  MpiCalls calls;                  // its bytes leave out those of files
  const Thread* thread = nullptr;
  double seconds = 0;  // in MPI, of the thread that has most: threads that are in it at once do not add up

  // Some of the time of all its threads, as a part of those seconds.
  double elapsed_part(double of_all_threads) const {
    return seconds > 0 ? seconds * share_of(of_all_threads, calls.seconds.sum) : of_all_threads;
  }
};

struct MpiProfile {
  std::map<std::uint32_t, MpiRank> ranks;
  std::vector<MpiSite> sites;  // the longest first
};

bool has_mpi(const Experiment& experiment);
// Throws Error if nothing of MPI was recorded.
MpiProfile read_mpi(const Analysis& analysis);

// By sender and receiver, in world ranks.
using Traffic = std::map<std::pair<std::uint32_t, std::uint32_t>, Messages>;
Traffic read_traffic(const Analysis& analysis);

}  // namespace sonde::viewer
