#include "structure/perf_map.hpp"

#include <charconv>
#include <optional>

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/id.hpp"
#include "structure/range.hpp"

namespace sonde::structure {
namespace {

constexpr std::string_view blanks = " \t\r";

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::optional<std::uint64_t> take_number(std::string_view& line) {
  if (line.starts_with("0x") || line.starts_with("0X")) line.remove_prefix(2);
  const std::string_view word = line.substr(0, line.find_first_of(blanks));
  line = trimmed(line.substr(word.size()));
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number, 16);
  return error == std::errc() && end == word.data() + word.size() ? std::optional(number) : std::nullopt;
}

}  // namespace

ModuleStructure read_perf_map(const std::filesystem::path& file) {
  const std::string text = read_file(file);
  std::vector<std::string_view> names{{}};
  Painting code(0);
  std::size_t first_bad_line = 0;
  std::string_view rest = text;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const std::size_t length = std::min(rest.find('\n'), rest.size());
    std::string_view line = trimmed(rest.substr(0, length));
    rest.remove_prefix(std::min(length + 1, rest.size()));
    if (line.empty()) continue;
    const auto start = take_number(line);
    const auto size = take_number(line);
    if (start && size && !line.empty() && *size <= UINT64_MAX - *start) {
      code.paint({*start, *start + *size}, names.size());
      names.push_back(line);
    } else if (first_bad_line == 0) {
      first_bad_line = number;
    }
  }
  if (first_bad_line != 0)
    warn(file.string() + ":" + std::to_string(first_bad_line) +
         ": lines that are not `START SIZE NAME` are left out");

  ModuleStructure module{file, {module_label(file)}};
  std::vector<ScopeId> scopes(names.size(), ScopeId::none);
  for (std::uint64_t address = 0; address < UINT64_MAX; address = code.at(address).end) {
    const auto [entry, end] = code.at(address);
    if (entry == 0) continue;
    if (scopes[entry] == ScopeId::none) {
      scopes[entry] = id_at<ScopeId>(module.scopes.size());
      module.scopes.push_back({.name = std::string(names[entry]), .address = address});
    }
    module.statements.push_back({address, end, scopes[entry]});
  }
  return module;
}

}  // namespace sonde::structure
