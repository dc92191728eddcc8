#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "common/error.hpp"
#include "common/mapped_file.hpp"

namespace sonde {

// The string at `offset` of a string table; empty if there is none.
inline std::string_view string_at(Bytes table, std::uint64_t offset) {
  if (offset >= table.size()) return {};
  const std::string_view rest = as_text(table).substr(offset);
  return rest.substr(0, rest.find('\0'));
}

// Reads data that nobody vouches for, from front to back. Reading past the end throws Error.
class Cursor {
 public:
  // The error is `what` and then `fault`. `address` is that of the first byte.
  Cursor(Bytes bytes, std::string_view what, std::uint64_t address = 0, const char* fault = " is damaged")
      : rest_(bytes), what_(what), fault_(fault), address_(address) {}

  bool done() const { return rest_.empty(); }
  std::size_t remaining() const { return rest_.size(); }
  std::uint64_t address() const { return address_; }

  [[noreturn]] void fail() const { throw Error(std::string(what_) + fault_); }

  Bytes take(std::uint64_t size) {
    if (size > rest_.size()) fail();
    const Bytes taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    address_ += size;
    return taken;
  }

  Bytes take_array(std::uint64_t count, std::size_t element_size) {
    if (count > rest_.size() / element_size) fail();
    return take(count * element_size);
  }

  Cursor part(std::uint64_t size) {
    const std::uint64_t start = address_;
    return {take(size), what_, start, fault_};
  }

  template <class Value>
  Value read() {
    Value value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::uint8_t byte() { return read<std::uint8_t>(); }

  std::uint64_t unsigned_leb() { return leb(false); }
  std::int64_t signed_leb() { return static_cast<std::int64_t>(leb(true)); }

  std::string_view string() {
    const std::string_view text = string_at(rest_, 0);
    take(text.size() + 1);
    return text;
  }

 private:
  std::uint64_t leb(bool is_signed) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint64_t next = byte();
      value |= (next & 0x7f) << shift;
      if ((next & 0x80) != 0) continue;
      if (is_signed && (next & 0x40) != 0 && shift < 57) value |= UINT64_MAX << (shift + 7);
      return value;
    }
    fail();
  }

  Bytes rest_;
  std::string_view what_;
  const char* fault_;
  std::uint64_t address_;
};

}  // namespace sonde
