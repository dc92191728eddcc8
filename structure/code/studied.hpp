#pragma once

#include <cstdint>
#include <string_view>

#include "structure/arch/decoder.hpp"
#include "structure/structure.hpp"

namespace sonde::structure {

// An instruction of a hot function, with what the passes of this folder learn of it.
struct Studied : Semantics {
  Instruction place;
  std::uint32_t loop = 0;
  SourceLine source;
  std::string_view callee;
  schema::code::Access access = schema::code::Access::none;
  std::uint64_t stride = 0;
  bool is_check = false;
  ScaledRegister moving, resting;

  bool touches_memory() const { return loads || stores; }
  bool computes_floats() const { return is_float && is_arithmetic(operation); }
  // A local variable or a spilt register, and not an element of a local array.
  bool uses_stack_slot() const { return touches_memory() && memory.is_on_stack && memory.index == 0; }
};

}  // namespace sonde::structure
