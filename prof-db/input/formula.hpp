#pragma once

#include <compare>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace sonde::prof {

struct Term {
  enum class Kind : char { number, metric, operation };

  Kind kind = Kind::number;
  std::string text;  // the number, the metric's name, or the operator as default.yaml spells it
  unsigned operands = 0;

  static auto fields(auto& self) { return std::tie(self.kind, self.text, self.operands); }
  auto operator<=>(const Term&) const = default;
};

// In postfix order.
using Formula = std::vector<Term>;

// Reads one of hpcrun's formulas, such as `100*(#46/#47)`, in which `#n` is `metric_names[n]`.
// Gives nothing for a formula that is malformed or longer than 1,000 characters.
std::optional<Formula> parse_formula(std::string_view text, std::span<const std::string> metric_names);

}  // namespace sonde::prof
