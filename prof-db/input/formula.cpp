#include "prof-db/input/formula.hpp"

#include "common/error.hpp"
#include "common/text.hpp"

namespace sonde::prof {

std::optional<Formula> parse_formula(std::string_view text, std::span<const std::string> metric_names) {
  constexpr std::size_t longest = 1000;
  // A quoted name could pose as an operator.
  if (text.size() > longest || text.find_first_of("[\"'") != std::string_view::npos) return std::nullopt;
  Formula formula;
  try {
    formula = parse_postfix(text);
  } catch (const Error&) {
    return std::nullopt;
  }
  for (FormulaTerm& term : formula) {
    if (term.kind == FormulaTerm::Kind::metric) {
      const auto index = term.text.starts_with('#') ? parse_unsigned(term.text.substr(1)) : std::nullopt;
      if (!index || *index >= metric_names.size()) return std::nullopt;
      term.text = metric_names[*index];
    } else if (term.kind == FormulaTerm::Kind::operation) {
      const bool is_sign = term.text.find_first_of("+-*/^") == 0;
      if (!is_sign && term.text != "min" && term.text != "max") return std::nullopt;
    }
  }
  return formula;
}

}  // namespace sonde::prof
