// The files of an MPI job of any size, each made by itself from formulas. In every step a rank computes,
// exchanges halos with its neighbours on a ring, and joins an all-reduce. It has what the runtime gives a
// rank of a large job: a tree, the tables of MPI calls, their windows, a timeline and readings.
#pragma once

#include <cstdint>
#include <string>

#include "hpcrun-like/format/measurement.hpp"

namespace sonde::testing {

struct LargeJob {
  enum class Fault : std::uint8_t {
    none,
    slow,       // the culprit takes twice as long in `react`
    slow_node,  // the ranks of its node take half as long again in everything
    crowded,    // those are bound to one core
    writer,     // it alone is blocked on a file
    crashed,    // it meets SIGSEGV, and the launcher ends the others at once
    absent,     // it leaves no file
    // After these the others wait for a minute.
    stuck,    // it never leaves `react`
    killed,   // it ends with no word
    crossed,  // it and the rank opposite each receive from the other
    ring,     // every rank sends to the next
  };

  std::uint32_t ranks = 0, ranks_on_host = 64;
  std::uint32_t steps = 20;
  std::uint32_t cold_nodes = 0;  // of a rank's tree, out of twice as many in the job; a tenth call MPI
  Fault fault = Fault::none;
  std::uint32_t culprit = 0;

  measurement::Process process_of(std::uint32_t rank) const;
  // Of that process, which may have been changed. The rank's windows of MPI calls follow it.
  std::string file_of(const measurement::Process& process) const;
};

// Appends a row of a table of common/schema to the process's first profile.
void add_row(measurement::Process& process, std::string_view table, std::string_view columns,
             std::vector<std::uint64_t> numbers, std::vector<std::string> texts = {});

}  // namespace sonde::testing
