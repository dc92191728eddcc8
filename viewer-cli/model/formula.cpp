#include "viewer-cli/model/formula.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "common/error.hpp"

namespace sonde::viewer {
namespace {

struct Operation {
  std::string_view name;
  int arity;
  double (*apply)(double, double);
};

constexpr std::array operations{
    Operation{"+", 2, [](double a, double b) { return a + b; }},
    Operation{"-", 2, [](double a, double b) { return a - b; }},
    Operation{"*", 2, [](double a, double b) { return a * b; }},
    Operation{"/", 2, [](double a, double b) { return b != 0 ? a / b : NAN; }},
    Operation{"negate", 1, [](double a, double) { return -a; }},
    Operation{"pow", 2, [](double a, double b) { return std::pow(a, b); }},
    Operation{"min", 2, [](double a, double b) { return std::min(a, b); }},
    Operation{"max", 2, [](double a, double b) { return std::max(a, b); }},
    Operation{"abs", 1, [](double a, double) { return std::abs(a); }},
    Operation{"sqrt", 1, [](double a, double) { return std::sqrt(a); }},
    Operation{"log", 1, [](double a, double) { return std::log(a); }},
    Operation{"exp", 1, [](double a, double) { return std::exp(a); }},
};

constexpr int deepest_nesting = 100;

bool in_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == ':' ||
         letter == '.';
}

}  // namespace

// Recursive descent, one function for each level of precedence.
class FormulaParser {
 public:
  FormulaParser(Formula& formula, std::string_view text, const Formula::Resolver& resolve)
      : formula_(formula), text_(text), rest_(text), resolve_(resolve) {}

  void parse() {
    sum();
    if (peek() != '\0') fail("expected an operator");
  }

 private:
  using Kind = Formula::Step::Kind;

  [[noreturn]] void fail(std::string_view cause) const {
    const std::string where = rest_.empty() ? "the end" : fmt::format("'{}'", rest_);
    throw Error(fmt::format("bad formula '{}': {} at {}", text_, cause, where));
  }

  char peek() {
    while (rest_.starts_with(' ') || rest_.starts_with('\t')) rest_.remove_prefix(1);
    return rest_.empty() ? '\0' : rest_[0];
  }

  bool take(char letter) {
    if (peek() != letter) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char letter) {
    if (!take(letter)) fail(fmt::format("expected '{}'", letter));
  }

  static const Operation* find(std::string_view name) {
    const auto* found = std::ranges::find(operations, name, &Operation::name);
    return found == operations.end() ? nullptr : found;
  }

  void emit(std::string_view name) {
    formula_.steps_.push_back({.kind = Kind::apply, .arity = find(name)->arity, .apply = find(name)->apply});
  }

  void sum() {
    product();
    for (char sign = peek(); take('+') || take('-'); sign = peek()) {
      product();
      emit({&sign, 1});
    }
  }

  void product() {
    power();
    for (char sign = peek(); take('*') || take('/'); sign = peek()) {
      power();
      emit({&sign, 1});
    }
  }

  void power() {
    if (++nesting_ > deepest_nesting) fail("it is nested too deeply");
    if (take('-')) {
      power();
      emit("negate");
    } else {
      operand();
      if (take('^')) {
        power();
        emit("pow");
      }
    }
    --nesting_;
  }

  void operand() {
    if (take('(')) {
      sum();
      expect(')');
    } else if (std::isdigit(static_cast<unsigned char>(peek())) != 0 || peek() == '.') {
      double number = 0;
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), number);
      if (error != std::errc()) fail("expected a number");
      rest_ = {end, rest_.end()};
      formula_.steps_.push_back({.number = number});
    } else if (const std::string word = name(); take('(')) {
      call(word);
    } else {
      metric(word, Kind::value);
    }
  }

  void call(const std::string& function) {
    if (function == "total") {
      metric(name(), Kind::total);
    } else if (const Operation* operation = find(function)) {
      sum();
      if (operation->arity == 2) {
        expect(',');
        sum();
      }
      emit(function);
    } else {
      throw Error(fmt::format(
          "bad formula '{}': '{}' is not one of the functions abs, exp, log, max, min, pow, sqrt and total; "
          "put a metric's name in brackets, as in [CPUTIME (sec)]",
          text_, function));
    }
    expect(')');
  }

  std::string name() {
    const char open = peek();
    if (open == '[' || open == '"' || open == '\'') {
      const std::size_t end = rest_.find(open == '[' ? ']' : open, 1);
      if (end == rest_.npos) fail("the name is not closed");
      const std::string word(rest_.substr(1, end - 1));
      rest_.remove_prefix(end + 1);
      return word;
    }
    std::size_t end = open == '$' ? 1 : 0;
    while (end < rest_.size() && in_name(rest_[end])) ++end;
    if (end == 0) fail("expected a metric or a number");
    const std::string word(rest_.substr(0, end));
    rest_.remove_prefix(end);
    return word;
  }

  void metric(const std::string& word, Kind kind) {
    std::vector<std::size_t>& inputs = formula_.inputs_;
    const std::size_t number = resolve_(word);
    const std::size_t input = std::ranges::find(inputs, number) - inputs.begin();
    if (input == inputs.size()) inputs.push_back(number);
    formula_.steps_.push_back({.kind = kind, .input = input});
  }

  Formula& formula_;
  std::string_view text_;
  std::string_view rest_;
  const Formula::Resolver& resolve_;
  int nesting_ = 0;
};

Formula::Formula(std::string_view text, const Resolver& resolve) {
  FormulaParser(*this, text, resolve).parse();
}

double Formula::evaluate(std::span<const double> values, std::span<const double> totals) const {
  std::vector<double> stack;
  stack.reserve(steps_.size());
  for (const Step& step : steps_) {
    switch (step.kind) {
      case Step::Kind::number: stack.push_back(step.number); break;
      case Step::Kind::value: stack.push_back(values[step.input]); break;
      case Step::Kind::total: stack.push_back(totals[step.input]); break;
      case Step::Kind::apply: {
        const double right = stack.back();
        if (step.arity == 2) stack.pop_back();
        stack.back() = step.apply(stack.back(), right);
      }
    }
  }
  return std::isfinite(stack.back()) ? stack.back() : NAN;
}

}  // namespace sonde::viewer
