// The metrics and tables of -e MPI. docs/sources.md describes them.
#pragma once

#include "hpcrun-like/plugins/mpi/transfer.hpp"
#include "hpcrun-like/plugins/support/recording.hpp"

namespace sonde::runtime::mpi {

void define_records();

// The time from MPI_Init to the last call that has been seen, on the runtime's active clock.
void begin_application(std::uint64_t now);
void note_progress(const Recording& recording, std::uint64_t now);

// What is known of one call path that ends in an MPI function. Making one ends the use of the last.
class CallSite {
 public:
  CallSite(const Recording& recording, Item item, const Function& function);

  Place place() const { return recording_.place_of(item_); }
  const Function& function() const { return function_; }

  void add_call(std::uint64_t start_ns, std::uint64_t end_ns, std::uint64_t stated_bytes) const;
  void add_transfer(const Transfer& transfer) const;

 private:
  struct Shortcuts;

  void charge(std::uint64_t*& counter, std::uint32_t metric, std::uint64_t amount) const;
  void add_size(std::uint64_t bytes) const;
  void add_traffic(int from, int to, std::uint64_t bytes) const;

  const Recording& recording_;
  Item item_;
  const Function& function_;
  Shortcuts* shortcuts_;  // null if there is no room for the site
};

}  // namespace sonde::runtime::mpi
