// GCC moves the body of an OpenMP construct into a function of its own, and hands that to libgomp. The call
// gets no line, so it seems to belong to whatever came before it, even to an inlined function that has ended.
// The body still knows where its directive stood.
#pragma once

#include <cstdint>
#include <vector>

#include "structure/flow/code_map.hpp"

namespace sonde::structure {

struct TeamCall : Range {  // the instruction
  std::uint64_t body = 0;
};

std::vector<TeamCall> find_team_calls(const CodeMap& code, const Function& function);

}  // namespace sonde::structure
