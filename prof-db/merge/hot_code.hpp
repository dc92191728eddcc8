// The database's tree ends at lines. For the code that costs most, sonde.db also gets the instructions, and
// how each line's cost divides among them. That is summed over all profiles, so its size does not grow with
// the job.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "prof-db/format/tables.hpp"
#include "prof-db/merge/context_tree.hpp"
#include "prof-db/merge/structures.hpp"

namespace sonde::prof {

class HotCode {
 public:
  // Sums the sampled metrics by frame. The rest is the leader's.
  HotCode(const Job& job, const Collection& collection);

  // Tells each binary which of its addresses cost how much.
  void weigh(const Frames& frames, SampledBinaries& sampled);
  void add(std::size_t binary, const structure::ModuleStructure& structure);
  // `placements` are by frame.
  std::vector<database::TableBuilder> tables(const Frames& frames,
                                             std::span<const Placement> placements) const;

 private:
  struct Series {
    std::uint16_t metric = 0;
    double scale = 1;
    double samples = 0;                   // 0 if unknown
    std::vector<std::uint64_t> by_frame;  // integers, whose sum does not depend on the order
  };
  struct Binary {
    std::string path;
    std::vector<structure::MachineFunction> functions;
  };

  std::vector<Series> series_;
  std::vector<Binary> binaries_;
  std::vector<std::uint32_t> binary_of_module_;
};

}  // namespace sonde::prof
