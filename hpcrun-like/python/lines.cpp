#include "hpcrun-like/python/lines.hpp"

namespace sonde::python {
namespace {

// Each of these returns how many lines the instruction is below the first.

// 3.9: pairs of steps, in bytes and in lines, from the start of one line to the next.
std::int64_t by_increments(ByteReader& table, std::int64_t offset) {
  std::int64_t line = 0;
  while (!table.at_end() && (offset -= table.next()) >= 0) line += static_cast<std::int8_t>(table.next());
  return line;
}

// 3.10: pairs of a range's length in bytes and the step to its line.
std::int64_t by_ranges(ByteReader& table, std::int64_t offset) {
  constexpr std::int8_t no_line = -128;
  std::int64_t line = 0;
  while (!table.at_end() && offset >= 0) {
    offset -= table.next();
    const auto step = static_cast<std::int8_t>(table.next());
    if (step != no_line) line += step;
  }
  return line;
}

// Six bits a byte, lowest first. The number's own lowest bit is its sign.
std::int64_t signed_number(ByteReader& table) {
  std::int64_t number = 0;
  for (unsigned shift = 0; shift < 36; shift += 6) {
    const std::uint8_t byte = table.next();
    number |= std::int64_t{byte & 63} << shift;
    if ((byte & 64) == 0) break;
  }
  return number % 2 != 0 ? -(number / 2) : number / 2;
}

// From 3.11: an entry starts with its only byte that has the top bit. That holds its form, and its length in
// two-byte units less one.
std::int64_t by_locations(ByteReader& table, std::int64_t offset) {
  enum Form : unsigned { same_line = 10, two_lines_on = 12, no_columns = 13, long_form = 14 };
  std::int64_t line = 0;
  while (!table.at_end() && offset >= 0) {
    const std::uint8_t byte = table.next();
    if (byte < 128) continue;
    offset -= 2 * (byte % 8 + 1);
    const unsigned form = byte >> 3 & 15;
    if (form > same_line && form <= two_lines_on) line += form - same_line;
    if (form == no_columns || form == long_form) line += signed_number(table);
  }
  return line;
}

}  // namespace

std::uint32_t line_at(LineFormat format, ByteReader table, std::int32_t first_line, std::int64_t offset) {
  const std::int64_t line = first_line + (format == LineFormat::locations ? by_locations(table, offset)
                                          : format == LineFormat::ranges  ? by_ranges(table, offset)
                                                                          : by_increments(table, offset));
  // A module's first instruction is on line 0.
  return line > 0 && line <= INT32_MAX ? line : first_line;
}

}  // namespace sonde::python
