// What the runtime learns of the processor that ran the job, which need not be the one that analyses it.
#pragma once

#include "common/schema/rows.hpp"

namespace sonde::schema::processor {

// One for each process that took a sample.
struct ProcessorRow {
  static constexpr std::string_view table = "processors";
  SONDE_NUMBERS(vector_bits, cache_bytes);  // the largest cache; 0 if unknown
};

// How far the values of each general register lay apart in the samples at a hot instruction, which tells how
// much memory a loop goes through. The values themselves are the program's data, and are not recorded.
struct SpanRow {
  static constexpr std::string_view table = "register_spans";
  // A byte for each register, by its number in an instruction: the bits that the span needs.
  // `page_offset` tells the instructions of a line apart.
  SONDE_NUMBERS(context, page_offset, samples, first_eight, second_eight, third_eight, fourth_eight);

  static constexpr std::uint64_t page_size = 4096;

  constexpr unsigned bits_of(std::uint64_t number) const {
    const std::array words{first_eight, second_eight, third_eight, fourth_eight};
    return number / 8 < words.size() ? words[number / 8] >> number % 8 * 8 & 0xff : 0;
  }
};

// One for each process that met a denormal: the time of equal chains of multiplications, in any one unit.
struct PenaltyRow {
  static constexpr std::string_view table = "denormal_penalty";
  SONDE_NUMBERS(normal, denormal);
};

// How many samples at a call path found what looks like a denormal in a vector register. A small integer
// looks alike, so only the registers that the code there computes with are to be believed.
struct DenormalRow {
  static constexpr std::string_view table = "denormals";
  SONDE_NUMBERS(context, vector_register, samples, ns);  // the CPU time that those samples stand for
};

}  // namespace sonde::schema::processor
