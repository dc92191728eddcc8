#pragma once

#include "hpcrun-like/unwind/machine.hpp"

namespace sonde::unwind {

// Reads DWARF's encodings from a range of memory. Leaving the range sets `failed`, and reads give 0.
class Cursor {
 public:
  Cursor(Range range, Address at) : range_(range), at_(at), failed_(at < range.begin || at > range.end) {}
  explicit Cursor(Range range) : Cursor(range, range.begin) {}

  Address position() const { return at_; }
  bool failed() const { return failed_; }
  bool at_end() const { return failed_ || at_ == range_.end; }
  Range rest() const { return failed_ ? Range{} : Range{at_, range_.end}; }

  Range take(std::uint64_t size) {
    if (failed_ || size > range_.end - at_) {
      failed_ = true;
      return {};
    }
    at_ += size;
    return {at_ - size, at_};
  }

  void jump(std::int64_t distance) {
    if (!failed_) *this = Cursor(range_, at_ + distance);
  }

  template <class T>
  T fixed() {
    T value = 0;
    const Range bytes = take(sizeof value);
    if (!failed_) __builtin_memcpy(&value, reinterpret_cast<const void*>(bytes.begin), sizeof value);
    return value;
  }

  std::uint64_t unsigned_leb() { return leb(false); }
  std::int64_t signed_leb() { return static_cast<std::int64_t>(leb(true)); }

  // A DW_EH_PE pointer. Indirect ones are not followed: only personality routines have them.
  Address pointer(std::uint8_t encoding, Address data_base = 0) {
    const Address here = at_;
    const Address value = number(encoding);
    switch (encoding & 0x70) {
      case 0x00: return value;
      case 0x10: return value + here;
      case 0x30: return value + data_base;
      default: failed_ = true; return 0;
    }
  }

  // The same without its base.
  Address number(std::uint8_t encoding) {
    switch (encoding & 0x0f) {
      case 0x00:
      case 0x04:
      case 0x0c: return fixed<std::uint64_t>();
      case 0x01: return unsigned_leb();
      case 0x02: return fixed<std::uint16_t>();
      case 0x03: return fixed<std::uint32_t>();
      case 0x09: return signed_leb();
      case 0x0a: return fixed<std::int16_t>();
      case 0x0b: return fixed<std::int32_t>();
      default: failed_ = true; return 0;
    }
  }

 private:
  std::uint64_t leb(bool is_signed) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
      const auto byte = fixed<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7fU} << shift;
      shift += 7;
      if ((byte & 0x80) != 0) continue;
      const bool negative = is_signed && (byte & 0x40) != 0 && shift < 64;
      return negative ? value | ~std::uint64_t{0} << shift : value;
    }
    failed_ = true;
    return 0;
  }

  Range range_;
  Address at_;
  bool failed_;
};

}  // namespace sonde::unwind
