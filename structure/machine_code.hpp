// The instructions of a hot function. common/schema/instructions.hpp says what the members mean.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/schema/instructions.hpp"

namespace sonde::structure {

struct SampledAddress {
  std::uint64_t address = 0;
  double share = 0;  // of the run's cost, there and in what it calls directly
};

// What an instruction computes, and on what.
struct Work {
  schema::code::Operation operation = schema::code::Operation::other;
  bool is_float = false;
  std::uint16_t element_bits = 0;
  std::uint16_t lanes = 1;
  bool loads = false;
  bool stores = false;
  bool is_scalable = false;
};

struct ScaledRegister {
  std::uint8_t number = 0;
  std::uint8_t scale = 0;  // 0 for none
};

struct MachineInstruction : Work {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint32_t loop = 0;    // among its function's
  std::uint32_t blamed = 0;  // among its function's
  schema::code::Access access = schema::code::Access::none;
  std::uint64_t stride = 0;  // in bytes; 0 if unknown
  bool is_check = false;
  std::string file;
  std::uint32_t line = 0;
  std::string text;
  std::string callee;
  ScaledRegister moving, resting;
};

struct MachineLoop {
  std::uint32_t parent = 0;
  std::uint64_t address = 0;
  bool is_whole = false;
  bool is_innermost = true;
  schema::code::Dependence dependence = schema::code::Dependence::none;
  bool spins = false;
  std::uint32_t float_registers = 0;
};

struct MachineFunction {
  std::uint64_t address = 0;
  std::string name;
  std::string producer;
  std::string checks;
  unsigned vector_bits = 0;
  bool is_unoptimised = false;
  schema::code::InstructionSet instruction_set{};
  std::vector<MachineLoop>
      loops;  // the first stands for what lies outside all; a parent precedes its children
  std::vector<MachineInstruction> instructions;  // sorted
};

}  // namespace sonde::structure
