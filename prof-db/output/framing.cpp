#include "prof-db/output/framing.hpp"

#include <fmt/format.h>

namespace sonde::prof {

std::string file_header(const layout::FileKind& kind, std::span<const layout::Section> sections) {
  layout::FileHeader header{.major = layout::major_version};
  layout::magic.copy(header.magic, sizeof header.magic);
  kind.tag.copy(header.tag, sizeof header.tag);
  std::string bytes;
  append_record(bytes, header);
  for (const layout::Section& section : sections) append_record(bytes, section);
  return bytes;
}

std::string to_ascii(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (const char letter : text) {
    if (letter >= ' ' && letter <= '~') {
      result += letter;
    } else {
      result += fmt::format("%{:02X}", static_cast<unsigned char>(letter));
    }
  }
  return result;
}

std::vector<std::size_t> runs_of(std::span<const std::uint64_t> offsets, std::uint64_t bytes) {
  std::vector<std::size_t> starts{0};
  for (std::size_t end = 1; end < offsets.size(); ++end) {
    if (offsets[end] - offsets[starts.back()] >= bytes || end + 1 == offsets.size()) starts.push_back(end);
  }
  return starts;
}

}  // namespace sonde::prof
