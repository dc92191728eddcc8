#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/error.hpp"
#include "common/mapped_file.hpp"

namespace sonde::prof {

// Reads hpcrun's packed, big-endian data from front to back. Reading past the end throws "its PART is cut
// short".
class BigEndianReader {
 public:
  BigEndianReader(Bytes bytes, std::string_view part) : rest_(bytes), part_(part) {}

  std::size_t remaining() const { return rest_.size(); }

  Bytes take(std::uint64_t size) {
    if (size > rest_.size()) cut_short();
    const Bytes taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  Bytes take_array(std::uint64_t count, std::size_t element_size) {
    if (count > rest_.size() / element_size) cut_short();
    return take(count * element_size);
  }

  template <class Number>
  Number number() {
    std::uint64_t value = 0;
    for (const std::byte byte : take(sizeof(Number))) value = value << 8 | std::to_integer<unsigned>(byte);
    return static_cast<Number>(value);
  }
  std::uint8_t u8() { return number<std::uint8_t>(); }
  std::uint16_t u16() { return number<std::uint16_t>(); }
  std::uint32_t u32() { return number<std::uint32_t>(); }
  std::uint64_t u64() { return number<std::uint64_t>(); }
  double f64() { return std::bit_cast<double>(u64()); }

  std::string string() { return std::string(as_text(take(u32()))); }

 private:
  [[noreturn]] void cut_short() const { throw Error("its " + std::string(part_) + " is cut short"); }

  Bytes rest_;
  std::string_view part_;
};

}  // namespace sonde::prof
