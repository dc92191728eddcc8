// Plain structures as the bytes of a file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

namespace sonde::prof {

// Writes a record at any alignment, and steps past it.
template <class Record>
void put(std::byte*& place, const Record& record) {
  std::memcpy(place, &record, sizeof record);
  place += sizeof record;
}

// Appends the bytes of a plain structure.
template <class Record>
void append_record(std::string& out, const Record& record) {
  out.append(reinterpret_cast<const char*>(&record), sizeof record);
}

constexpr std::uint64_t aligned(std::uint64_t offset, std::uint64_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

}  // namespace sonde::prof
