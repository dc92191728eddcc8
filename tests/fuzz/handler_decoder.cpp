// The input is code, for the signal handler's decoder of this processor.
#include "hpcrun-like/arch/instruction.hpp"
#include "tests/fuzz/code_seeds.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace sonde::fuzz {

std::vector<std::string> seeds() { return code_seeds(); }

void test_one(Bytes input) {
  using arch::Instruction;
  constexpr std::uint64_t start = 0x10000;
  for (std::size_t at = 0; at + Instruction::max_length <= input.size(); at += arch::shortest_instruction) {
    // A copy, so that AddressSanitizer sees a read past what the decoder is promised.
    const auto* first = reinterpret_cast<const std::uint8_t*>(&input[at]);
    const std::vector<std::uint8_t> bytes(first, first + Instruction::max_length);
    const Instruction instruction = arch::decode(bytes.data(), start + at);
    require(instruction.flow == Instruction::Flow::stop ||
                (instruction.length > 0 && instruction.length <= Instruction::max_length),
            "it has a length");
    require(instruction.move_count <= std::size(instruction.moves), "its moves have room");
    for (const arch::Move& move : std::span(instruction.moves, instruction.move_count))
      require(move.data < arch::Move::operand_count && move.base < arch::Move::operand_count,
              "a move has operands");
  }
}

}  // namespace sonde::fuzz
