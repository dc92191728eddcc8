#include "prof-db/input/formula.hpp"

#include <charconv>
#include <cmath>

#include "common/text.hpp"

namespace sonde::prof {
namespace {

// Recursive descent. The limit on a formula's length bounds the depth.
class Parser {
 public:
  Parser(std::string_view text, std::span<const std::string> metric_names)
      : rest_(text), names_(metric_names) {}

  std::optional<Formula> parse() {
    if (!sum() || !accept("") || !rest_.empty()) return std::nullopt;
    return std::move(terms_);
  }

 private:
  bool accept(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  bool emit(std::string_view operation, unsigned operands) {
    terms_.push_back({Term::Kind::operation, std::string(operation), operands});
    return true;
  }

  bool chain(bool (Parser::*operand)(), std::string_view one, std::string_view other) {
    if (!(this->*operand)()) return false;
    for (;;) {
      const std::string_view operation = accept(one) ? one : accept(other) ? other : "";
      if (operation.empty()) return true;
      if (!(this->*operand)()) return false;
      emit(operation, 2);
    }
  }

  bool sum() { return chain(&Parser::product, "+", "-"); }
  bool product() { return chain(&Parser::power, "*", "/"); }

  bool power() {
    if (accept("-")) return power() && emit("-", 1);
    return atom() && (!accept("^") || (power() && emit("^", 2)));
  }

  bool atom() {
    if (accept("(")) return sum() && accept(")");
    for (const std::string_view function : {"min", "max"}) {
      if (accept(function)) return call(function);
    }
    const bool is_metric = accept("#");
    double number = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    if (error != std::errc() || !std::isfinite(number)) return false;
    const std::string digits(rest_.substr(0, end - rest_.data()));
    rest_.remove_prefix(digits.size());
    if (!is_metric) {
      terms_.push_back({Term::Kind::number, digits});
      return true;
    }
    const auto index = parse_unsigned(digits);
    if (!index || *index >= names_.size()) return false;
    terms_.push_back({Term::Kind::metric, names_[*index]});
    return true;
  }

  bool call(std::string_view function) {
    if (!accept("(")) return false;
    unsigned operands = 0;
    do {
      if (!sum()) return false;
      ++operands;
    } while (accept(","));
    return accept(")") && emit(function, operands);
  }

  std::string_view rest_;
  std::span<const std::string> names_;
  Formula terms_;
};

}  // namespace

std::optional<Formula> parse_formula(std::string_view text, std::span<const std::string> metric_names) {
  return text.size() > 1000 ? std::nullopt : Parser(text, metric_names).parse();
}

}  // namespace sonde::prof
