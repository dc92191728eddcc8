// The addresses that registers hold, as far as a function's own instructions tell. Those are sorted.
#pragma once

#include <cstdint>
#include <span>

#include "structure/arch/decoder.hpp"

namespace sonde::structure::aarch64 {

// The address in a general register when `function[before]` begins, or 0.
std::uint64_t address_in(const ElfFile& file, std::span<const Instruction> function, std::size_t before,
                         unsigned number);

JumpTargets resolve_jump(const ElfFile& file, std::span<const Instruction> function, std::size_t jump);

}  // namespace sonde::structure::aarch64
