#pragma once

#include <cstdint>
#include <span>

#include "structure/code/studied.hpp"

namespace sonde::structure {

// `body` is a loop with its inner loops, by address, and `number` the loop of its own instructions. Gives
// those their access and stride, and the loop its dependence and whether it spins.
void study_data_flow(std::span<Studied* const> body, std::uint32_t number, MachineLoop& loop);

}  // namespace sonde::structure
