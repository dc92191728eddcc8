// One unit of a large C++ code: two hot functions among many cold ones, and the usual load of templates.
// tests/bench/structure.py links hundreds of copies.
#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

namespace model {

template <int Kind>
struct Cell {
  std::string name;
  double mass = Kind;
};

template <int Kind>
__attribute__((noinline)) std::string describe(int count) {
  std::map<std::string, std::shared_ptr<Cell<Kind>>> by_name;
  std::vector<Cell<Kind>> cells(count);
  for (const auto& cell : cells) by_name[cell.name] = std::make_shared<Cell<Kind>>(cell);
  std::sort(cells.begin(), cells.end(),
            [](const auto& left, const auto& right) { return left.mass < right.mass; });
  std::ostringstream text;
  for (const auto& [name, cell] : by_name) text << name << cell->mass << cells.front().name;
  return text.str();
}

__attribute__((noinline)) double hot_sweep(std::vector<double>& values, int rounds) {
  for (int round = 0; round < rounds; ++round)
    std::partial_sum(values.begin(), values.end(), values.begin(),
                     [](double sum, double next) { return sum / 2 + next / 3; });
  return values.back();
}

// A lambda's definition lies deep in the debug information, where it is hardest to find.
const auto hot_lambda = [](const std::vector<double>& values, int rounds) __attribute__((noinline)) {
  double sum = 0;
  for (int round = 0; round < rounds; ++round)
    for (const double value : values) sum = sum / 2 + value;
  return sum;
};

}  // namespace model

static double entry(int rounds) {
  if (rounds < 0)
    return static_cast<double>((model::describe<1>(rounds) + model::describe<2>(rounds)).size());
  std::vector<double> values(1000, rounds);
  const double swept = model::hot_sweep(values, rounds);
  return swept + model::hot_lambda(values, rounds);
}

__attribute__((used, section("entries"))) static double (*const registered)(int) = entry;
