// Which of a device's calls and instants are kept for the replay, in bounded space. See nccl_windows.hpp.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "common/schema/nccl_windows.hpp"

namespace sonde::gpu {

using schema::nccl::InstantRow;
using schema::nccl::PartRow;
using schema::nccl::WindowsRow;

class Windows {
 public:
  static constexpr std::size_t most_rows = 16384;  // of either kind, which makes 2 MB

  // Both functions return a new row of the file, or null.
  Windows(WindowsRow& row, std::function<PartRow*()> make_part, std::function<InstantRow*()> make_instant);

  // The parts of one call, of which there is at least one.
  void add(std::span<const PartRow> parts);
  void add(const InstantRow& instant);

  // In order. They follow no stride, which could lock to the program's steps, and are alike on all ranks.
  std::vector<std::uint64_t> instants_in(schema::mpi::Span span) const;

 private:
  template <class Row>
  struct Pool {
    std::function<Row*()> make;
    std::vector<Row*> used, free;

    void add(const Row& row);
    template <class Test>
    void keep_if(Test test);
  };

  bool keeps(schema::mpi::Span span) const;
  bool keeps(const PartRow& part) const { return keeps(schema::mpi::Span{part.entry_ns, part.exit_ns + 1}); }
  bool keeps(const InstantRow& instant) const;
  bool halve(std::uint64_t now_ns);

  WindowsRow& row_;
  Pool<PartRow> parts_;
  Pool<InstantRow> instants_;
};

}  // namespace sonde::gpu
