#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::viewer {

// Arithmetic on metrics, such as `instructions / cycles` or `100 * [GKER (sec)] / total($0)`.
class Formula {
 public:
  // Turns a metric's name, or `$N`, into its number. Throws Error if there is none.
  using Resolver = std::function<std::size_t(const std::string&)>;

  Formula(std::string_view text, const Resolver& resolve);  // throws Error if it is malformed

  // The metrics that it reads. `evaluate` takes a row's values of them, and their totals, in this order.
  const std::vector<std::size_t>& inputs() const { return inputs_; }
  // NaN where it is undefined, as after a division by zero.
  double evaluate(std::span<const double> values, std::span<const double> totals) const;

 private:
  struct Step {
    enum class Kind { number, value, total, apply } kind = Kind::number;
    double number = 0;
    std::size_t input = 0;
    int arity = 0;
    double (*apply)(double, double) = nullptr;
  };

  std::vector<Step> steps_;  // in postfix order
  std::vector<std::size_t> inputs_;
};

}  // namespace sonde::viewer
