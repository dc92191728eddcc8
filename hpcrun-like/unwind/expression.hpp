#pragma once

#include "hpcrun-like/unwind/cfi.hpp"

namespace sonde::unwind {

// Evaluates a DWARF expression in bounded time and space. `value` is its first operand, and then its result.
Step evaluate(Range expression, const Registers& registers, Memory& memory, Address& value);

}  // namespace sonde::unwind
