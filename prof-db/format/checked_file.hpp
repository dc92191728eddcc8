#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "common/mapped_file.hpp"

namespace sonde::database {

// Records that are known to lie inside a file, at any alignment.
template <class Record>
class Records {
 public:
  Records() = default;
  Records(const std::byte* first, std::size_t count, std::size_t stride)
      : first_(first), count_(count), stride_(stride) {}

  std::size_t size() const { return count_; }
  Record operator[](std::size_t index) const {
    Record record;
    std::memcpy(&record, first_ + index * stride_, sizeof record);
    return record;
  }

  // The number of leading records for which `before` holds, if the records are partitioned by it.
  template <class Predicate>
  std::size_t partition_point(Predicate before) const {
    std::size_t low = 0;
    for (std::size_t high = count_; low < high;) {
      const std::size_t middle = low + (high - low) / 2;
      if (before((*this)[middle])) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

 private:
  const std::byte* first_ = nullptr;
  std::size_t count_ = 0;
  std::size_t stride_ = sizeof(Record);
};

// The bytes of a file that is not trusted. Whatever reaches outside them throws an Error that names the file.
class CheckedFile {
 public:
  CheckedFile() = default;
  CheckedFile(std::string name, Bytes bytes) : name_(std::move(name)), bytes_(bytes) {}

  const std::string& name() const { return name_; }
  std::uint64_t size() const { return bytes_.size(); }

  template <class Record>
  Record read(std::uint64_t offset) const {
    return records<Record>(offset, 1)[0];
  }

  template <class Record>
  Records<Record> records(std::uint64_t offset, std::uint64_t count,
                          std::size_t stride = sizeof(Record)) const {
    if (count == 0) return {};
    std::uint64_t length = 0;
    if (stride < sizeof(Record)) fail("an array's elements are too small");
    if (__builtin_mul_overflow(count, stride, &length)) fail("a count is too large");
    return {slice(offset, length).data(), count, stride};
  }

  Bytes slice(std::uint64_t offset, std::uint64_t length) const {
    if (offset > size() || length > size() - offset) fail("it points past its own end");
    return bytes_.subspan(offset, length);
  }

  std::string_view text(std::uint64_t offset, std::uint64_t length) const {
    return as_text(slice(offset, length));
  }

  // The NUL-terminated string at `offset`; empty for offset 0.
  std::string_view string(std::uint64_t offset) const;

  [[noreturn]] void fail(std::string_view fault) const;

 private:
  std::string name_;
  Bytes bytes_;
};

}  // namespace sonde::database
