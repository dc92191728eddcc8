#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/formula.hpp"

namespace sonde::prof {

// In postfix order, with metrics by name and operators as default.yaml spells them.
using Formula = std::vector<FormulaTerm>;

// Reads one of hpcrun's formulas, such as `100*(#46/#47)`, in which `#n` is `metric_names[n]`.
// Gives nothing for a formula that is malformed or longer than 1,000 characters.
std::optional<Formula> parse_formula(std::string_view text, std::span<const std::string> metric_names);

}  // namespace sonde::prof
