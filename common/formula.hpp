// The grammar of formulas over metrics, for users' derived columns and for those in hpcrun's files: numbers,
// names, `+ - * / ^`, parentheses and calls. Which names and functions exist is for the caller to say.
#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace sonde {

struct FormulaTerm {
  enum class Kind : char { number, metric, operation };

  Kind kind = Kind::number;
  std::string text;  // the number, the metric's name, or the operator or function
  unsigned operands = 0;

  static auto fields(auto& self) { return std::tie(self.kind, self.text, self.operands); }
  auto operator<=>(const FormulaTerm&) const = default;
};

// The terms in postfix order. A name is a word, `$N`, `#N`, or any text in brackets or quotes. Throws Error.
std::vector<FormulaTerm> parse_postfix(std::string_view formula);

}  // namespace sonde
