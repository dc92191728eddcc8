#include "viewer-cli/model/formula.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "common/error.hpp"
#include "common/formula.hpp"

namespace sonde::viewer {
namespace {

struct FormulaOperation {
  std::string_view name;
  int arity;
  double (*apply)(double, double);
};

constexpr std::array operations{
    FormulaOperation{"+", 2, [](double a, double b) { return a + b; }},
    FormulaOperation{"-", 2, [](double a, double b) { return a - b; }},
    FormulaOperation{"*", 2, [](double a, double b) { return a * b; }},
    FormulaOperation{"/", 2, [](double a, double b) { return b != 0 ? a / b : NAN; }},
    FormulaOperation{"-", 1, [](double a, double) { return -a; }},
    FormulaOperation{"^", 2, [](double a, double b) { return std::pow(a, b); }},
    FormulaOperation{"pow", 2, [](double a, double b) { return std::pow(a, b); }},
    FormulaOperation{"min", 2, [](double a, double b) { return std::min(a, b); }},
    FormulaOperation{"max", 2, [](double a, double b) { return std::max(a, b); }},
    FormulaOperation{"abs", 1, [](double a, double) { return std::abs(a); }},
    FormulaOperation{"sqrt", 1, [](double a, double) { return std::sqrt(a); }},
    FormulaOperation{"log", 1, [](double a, double) { return std::log(a); }},
    FormulaOperation{"exp", 1, [](double a, double) { return std::exp(a); }},
};

const FormulaOperation& find_operation(const FormulaTerm& term, std::string_view formula) {
  const FormulaOperation* named = nullptr;
  for (const FormulaOperation& operation : operations) {
    if (operation.name != term.text) continue;
    if (std::cmp_equal(operation.arity, term.operands)) return operation;
    named = &operation;
  }
  if (named != nullptr) {
    throw Error(fmt::format("bad formula '{}': {} takes {}", formula, term.text,
                            named->arity == 1 ? "one value" : "two values"));
  }
  throw Error(fmt::format(
      "bad formula '{}': '{}' is not one of the functions abs, exp, log, max, min, pow, sqrt and total; "
      "put a metric's name in brackets, as in [CPUTIME (sec)]",
      formula, term.text));
}

}  // namespace

Formula::Formula(std::string_view text, const Resolver& resolve) {
  std::vector<std::string> names;  // of the steps that read a metric
  for (const FormulaTerm& term : parse_postfix(text)) {
    if (term.kind == FormulaTerm::Kind::number) {
      std::from_chars(term.text.data(), term.text.data() + term.text.size(), steps_.emplace_back().number);
    } else if (term.kind == FormulaTerm::Kind::metric) {
      steps_.push_back({.kind = Step::Kind::value, .input = names.size()});
      names.push_back(term.text);
    } else if (term.text != "total") {
      const FormulaOperation& operation = find_operation(term, text);
      steps_.push_back({.kind = Step::Kind::apply, .arity = operation.arity, .apply = operation.apply});
    } else if (term.operands == 1 && steps_.back().kind == Step::Kind::value) {
      steps_.back().kind = Step::Kind::total;
    } else {
      throw Error(fmt::format("bad formula '{}': total takes one metric", text));
    }
  }
  // Names come last, so that the fault of `CPUTIME (sec)` is not that there is no metric `sec`.
  for (Step& step : steps_) {
    if (step.kind != Step::Kind::value && step.kind != Step::Kind::total) continue;
    const std::size_t metric = resolve(names[step.input]);
    step.input = std::ranges::find(inputs_, metric) - inputs_.begin();
    if (step.input == inputs_.size()) inputs_.push_back(metric);
  }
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
