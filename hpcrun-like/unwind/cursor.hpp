#pragma once

#include <dwarf.h>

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
    T value{};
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
      case DW_EH_PE_absptr: return value;
      case DW_EH_PE_pcrel: return value + here;
      case DW_EH_PE_datarel: return value + data_base;
      default: failed_ = true; return 0;
    }
  }

  // The same without its base.
  Address number(std::uint8_t encoding) {
    switch (encoding & 0x0f) {
      case DW_EH_PE_absptr:
      case DW_EH_PE_udata8:
      case DW_EH_PE_sdata8: return fixed<std::uint64_t>();
      case DW_EH_PE_uleb128: return unsigned_leb();
      case DW_EH_PE_udata2: return fixed<std::uint16_t>();
      case DW_EH_PE_udata4: return fixed<std::uint32_t>();
      case DW_EH_PE_sleb128: return signed_leb();
      case DW_EH_PE_sdata2: return fixed<std::int16_t>();
      case DW_EH_PE_sdata4: return fixed<std::int32_t>();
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
