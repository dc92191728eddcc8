#pragma once

#include <bit>
#include <boost/endian/conversion.hpp>
#include <cstdint>

#include "common/cursor.hpp"

namespace sonde::prof {

// The packed, big-endian fields of hpcrun's files.
class BigEndianReader : public Cursor {
 public:
  BigEndianReader(Bytes bytes, std::string_view part) : Cursor(bytes, part, 0, " is cut short") {}

  std::uint16_t u16() { return boost::endian::big_to_native(read<std::uint16_t>()); }
  std::uint32_t u32() { return boost::endian::big_to_native(read<std::uint32_t>()); }
  std::uint64_t u64() { return boost::endian::big_to_native(read<std::uint64_t>()); }
  double f64() { return std::bit_cast<double>(u64()); }
  std::string counted_string() { return std::string(as_text(take(u32()))); }
};

}  // namespace sonde::prof
