#include "prof-db/output/source_check.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "common/blanks.hpp"
#include "common/text.hpp"

namespace sonde::prof {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

bool starts_with_any_of(std::string_view text, std::string_view letters) {
  return !text.empty() && letters.find(text.front()) != npos;
}

std::string_view first_word(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, is_in_word) - text.begin());
}

// "relax" for "void mesh::Grid<3>::relax(int) const [libmesh.so]": the last word outside all brackets. Empty
// if the source does not spell the name, as with lambdas and outlined regions.
std::string own_word(std::string_view name) {
  if (name.find('{') != npos || name.find("operator") != npos) return {};
  std::string_view word;
  int brackets = 0;
  int angles = 0;  // not counted in brackets, where they may be comparisons
  for (std::size_t at = 0; at < name.size(); ++at) {
    const char letter = name[at];
    if (letter == '(' || letter == '[') ++brackets;
    if (letter == ')' || letter == ']') --brackets;
    if (brackets == 0 && letter == '<') ++angles;
    if (brackets == 0 && letter == '>' && !name.substr(0, at).ends_with('-')) --angles;
    if (brackets != 0 || angles != 0) continue;
    if (letter == '.') word = {};
    const std::string_view next = first_word(name.substr(at));
    if (next.empty()) continue;
    if (next != "const" && next != "volatile") word = next;
    at += next.size() - 1;
  }
  return brackets == 0 && angles == 0 ? lower_case(word) : "";
}

bool has_word(std::string_view text, std::string_view word) {
  for (std::size_t at = text.find(word); at != npos; at = text.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || !is_in_word(text[at - 1])) && (end == text.size() || !is_in_word(text[end]))) return true;
  }
  return false;
}

// GCC gives a member the line on which its class's name begins, and gfortran a procedure that on which its
// statement ends:
//
//     void Grid<Cell,                  subroutine relax(grid, &
//               Face>::                                 steps)
//     relax(int steps)
std::string declaration_at(std::span<const std::string_view> lines, std::size_t index) {
  constexpr std::size_t most_lines = 40;
  std::string text(lines[index]);
  for (std::size_t next = index + 1; next < std::min(lines.size(), index + most_lines); ++next) {
    const bool goes_on = text.ends_with("::") || lines[next].starts_with("::") ||
                         std::ranges::count(text, '<') > std::ranges::count(text, '>');
    if (!goes_on || text.find_first_of(";{") != npos) break;
    text += lines[next];
  }
  for (std::size_t at = index; at > 0 && index - at < most_lines; --at) {
    const std::string_view above = lines[at - 1];
    const bool is_continued = without_blanks(above.substr(0, above.find('!'))).ends_with('&') ||
                              starts_with_any_of(lines[at], "&$+*>123456789");
    if (!is_continued) break;
    text.append(" ").append(above);
  }
  return text;
}

// As `KERNEL(relax, double)` and Rust's `#[derive(Clone)]` do.
bool may_define_by_macro(std::string_view line) {
  constexpr std::array statements{"", "if", "for", "while", "switch", "return"};
  const std::string_view word = first_word(line);
  return line.starts_with("#[") || (std::ranges::count(statements, word) == 0 &&
                                    starts_with_any_of(without_blanks(line.substr(word.size())), "(!"));
}

}  // namespace

Agreement compare_source(std::string_view text, const std::vector<const Label*>& labels,
                         bool has_declared_lines) {
  const std::string folded = lower_case(text);  // for Fortran
  const std::vector<std::string> whole_lines = split(folded, '\n');
  std::vector<std::string_view> lines(whole_lines.size());
  std::ranges::transform(whole_lines, lines.begin(), without_blanks);
  Agreement agreement;
  std::set<std::pair<std::uint32_t, std::string>> seen;
  for (const Label* label : labels) {
    const std::string word = own_word(label->name);
    if (label->line == 0 || !seen.emplace(label->line, word).second) continue;
    if (label->line > lines.size()) return {.is_too_short = true};
    const std::string_view line = lines[label->line - 1];
    if (line.empty() && label->kind != ContextKind::function) ++agreement.misplaced;
    // A Python function begins at its decorators.
    if (!has_declared_lines || word.empty() || line.starts_with('@')) continue;
    ++agreement.functions;
    if (has_word(declaration_at(lines, label->line - 1), word)) {
      ++agreement.confirmed;
    } else if (has_word(folded, word) && !may_define_by_macro(line)) {
      ++agreement.misplaced;
    }
  }
  return agreement;
}

}  // namespace sonde::prof
