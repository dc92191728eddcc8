#include "structure/perf_map.hpp"

#include <charconv>
#include <optional>

#include "common/blanks.hpp"
#include "common/error.hpp"
#include "common/id.hpp"
#include "common/input_limits.hpp"
#include "structure/range.hpp"

namespace sonde::structure {
namespace {

std::optional<std::uint64_t> take_number(std::string_view& line) {
  if (line.starts_with("0x") || line.starts_with("0X")) line.remove_prefix(2);
  const std::string_view word = line.substr(0, line.find_first_of(blanks));
  line = without_blanks(line.substr(word.size()));
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number, 16);
  return error == std::errc() && end == word.data() + word.size() ? std::optional(number) : std::nullopt;
}

// A compiler gives the memory of discarded code to new code, and samples do not tell which of them they met.
// So such an address keeps both names.
class NamedCode {
 public:
  void add(Range range, std::string_view name) {
    const std::uint32_t alone = id_of({name, {}});
    for (std::uint64_t crowded_from = range.begin; range.begin < range.end;) {
      const auto [entry, end] = code_.at(range.begin);
      const Range piece{range.begin, std::min(end, range.end)};
      const auto [first, second] = names_[entry];
      if (entry == 0) {
        code_.assign(piece, alone);
      } else if (entry != crowded && first != name && second != name) {
        code_.assign(piece, second.empty() ? id_of({first, name}) : crowded);
      }
      // Crowded pieces join, or each line of a long file could cross all the earlier ones.
      if (code_.at(piece.begin).value != crowded) crowded_from = piece.end;
      code_.assign({crowded_from, piece.end}, crowded);
      range.begin = piece.end;
    }
  }

  void describe(ModuleStructure& module) const {
    std::vector<ScopeId> scopes(names_.size(), ScopeId::none);
    for (std::uint64_t address = 0; address < UINT64_MAX; address = code_.at(address).end) {
      const auto [entry, end] = code_.at(address);
      if (entry == 0) continue;
      if (scopes[entry] == ScopeId::none) {
        const auto [first, second] = names_[entry];
        scopes[entry] = id_at<ScopeId>(module.scopes.size());
        module.scopes.push_back(
            {.name = std::string(first) + (second.empty() ? "" : " or ") + std::string(second),
             .address = address});
      }
      module.statements.push_back({address, end, scopes[entry]});
    }
  }

 private:
  using Names = std::pair<std::string_view, std::string_view>;
  static constexpr std::uint32_t crowded = 1;

  std::uint32_t id_of(const Names& names) {
    const auto [place, is_new] = ids_.emplace(names, names_.size());
    if (is_new) names_.push_back(names);
    return place->second;
  }

  std::vector<Names> names_{{}, {"<code that was replaced often>", {}}};
  std::map<Names, std::uint32_t> ids_;
  IntervalMap code_{0};
};

}  // namespace

ModuleStructure read_perf_map(const std::filesystem::path& file) {
  constexpr std::uint64_t most_mebibytes = 256;
  const std::string text = read_file_within(file, most_mebibytes);
  NamedCode code;
  std::size_t first_bad_line = 0;
  std::string_view rest = text;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const std::size_t length = std::min(rest.find('\n'), rest.size());
    std::string_view line = without_blanks(rest.substr(0, length));
    rest.remove_prefix(std::min(length + 1, rest.size()));
    if (line.empty()) continue;
    const auto start = take_number(line);
    const auto size = take_number(line);
    if (start && size && !line.empty() && *size <= UINT64_MAX - *start) {
      code.add({*start, *start + *size}, line);
    } else if (first_bad_line == 0) {
      first_bad_line = number;
    }
  }
  if (first_bad_line != 0)
    warn(file.string() + ":" + std::to_string(first_bad_line) +
         ": lines that are not `START SIZE NAME` are left out");

  ModuleStructure module{file, {module_label(file)}};
  code.describe(module);
  return module;
}

}  // namespace sonde::structure
