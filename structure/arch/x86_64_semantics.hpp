#pragma once

#include <Zydis/Zydis.h>

#include <cstdint>

#include "structure/arch/semantics.hpp"

namespace sonde::structure {

// `end` is the address of the next instruction.
Semantics x86_64_semantics(const ZydisDecodedInstruction& instruction, const ZydisDecodedOperand* operands,
                           std::uint64_t end);

}  // namespace sonde::structure
