// What the four files of a database have in common.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "prof-db/format/layout.hpp"
#include "prof-db/support/records.hpp"

namespace sonde::prof {

namespace layout = database::layout;

constexpr std::uint64_t header_size(std::size_t sections) {
  return sizeof(layout::FileHeader) + sections * sizeof(layout::Section);
}

std::string file_header(const layout::FileKind& kind, std::span<const layout::Section> sections);

// Other tools' readers mishandle all but ASCII, so every other byte is written as `%XX`.
std::string to_ascii(std::string_view text);

// Divides items into runs of neighbours that take about `bytes`, so that small ones share a system call.
// `offsets` has one more element than there are items, and so has the result than there are runs.
std::vector<std::size_t> runs_of(std::span<const std::uint64_t> offsets, std::uint64_t bytes);

}  // namespace sonde::prof
