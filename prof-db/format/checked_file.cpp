#include "prof-db/format/checked_file.hpp"

#include <algorithm>

#include "common/error.hpp"

namespace sonde::database {

std::string_view CheckedFile::string(std::uint64_t offset) const {
  constexpr std::uint64_t longest = 1 << 20;
  if (offset == 0) return {};
  const std::string_view rest = text(offset, std::min(longest + 1, size() - std::min(offset, size())));
  const std::size_t length = rest.find('\0');
  if (length == std::string_view::npos) fail("a string has no end, or is longer than 1 MiB");
  return rest.substr(0, length);
}

void CheckedFile::fail(std::string_view fault) const {
  throw Error(name_ + " is damaged: " + std::string(fault) + "; build the database again");
}

}  // namespace sonde::database
