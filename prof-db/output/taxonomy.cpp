// The text is put together directly: hpcviewer depends on the order of keys, and a formula is a tree of
// aliases.
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <optional>

#include "common/id.hpp"
#include "prof-db/output/metric_spelling.hpp"
#include "prof-db/output/staging.hpp"
#include "prof-db/output/writers.hpp"

namespace sonde::prof {
namespace {

using database::Scope;

constexpr std::array shown_scopes{Scope::execution, Scope::lex_aware, Scope::function};

std::string quote(std::string_view text) {
  std::string result = "\"";
  for (const char letter : to_ascii(text)) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter;
  }
  return result + '"';
}

std::string operation(std::string_view name, std::string_view operands) {
  return fmt::format("{{\"{}\": [{}]}}", name, operands);
}

class Taxonomy {
 public:
  Taxonomy(const Job& job, const Collection& collection)
      : settings_(job.settings),
        metrics_(collection.metrics),
        statistics_(job.settings, metrics_.measured.size()),
        profile_count_(std::max<std::size_t>(collection.profile_count, 1)) {}

  std::string text() && {
    for (std::size_t metric = 0; metric < metrics_.measured.size(); ++metric) {
      add_inputs(metric);
      add_measured(metric);
    }
    for (const Metric& metric : metrics_.derived) add_derived(metric);
    const auto list = [](const std::string& items) { return items.empty() ? " []\n" : "\n" + items; };
    return "version: 0\ninputs:" + list(inputs_) + "roots:" + list(roots_);
  }

 private:
  using Expression = std::function<std::string(Scope)>;

  static std::string anchor(std::size_t metric, Statistic statistic, Scope scope) {
    constexpr std::array names{"sum", "squares", "min", "max"};
    return fmt::format("m{}-{}-{}", metric, names.at(index_of(statistic)),
                       database::scope_names[index_of(scope)]);
  }

  static Expression input(std::size_t metric, Statistic statistic) {
    return [=](Scope scope) { return "*" + anchor(metric, statistic, scope); };
  }

  void add_inputs(std::size_t metric) {
    constexpr std::array combinations{"sum", "min", "max"};
    for (const Statistic statistic : statistics_.kept) {
      if (statistic == Statistic::sum_again) continue;
      for (const Scope scope : shown_scopes) {
        inputs_ += fmt::format("  - &{}\n    metric: {}\n    scope: {}\n    formula: {}\n    combine: {}\n",
                               anchor(metric, statistic, scope),
                               quote(spelling_of(metrics_.measured[metric], metrics_.measured)),
                               database::scope_names[index_of(scope)], formula_of(statistic),
                               combinations.at(index_of(combine_of(statistic))));
      }
    }
  }

  void add_root(const Metric& metric) {
    roots_ += fmt::format("  - name: {}\n    description: {}\n", quote(metric.name),
                          quote(metric.description.empty() ? metric.name : metric.description));
    if (metric.visibility == Visibility::hidden) roots_ += "    visible by default: false\n";
    if (!metric.formula.empty() && !metric.format.empty())
      roots_ += "    format: " + quote(metric.format) + "\n";
    roots_ += "    variants:\n";
  }

  void add_variant(const Metric& metric, std::string_view name, bool with_percent,
                   const Expression& expression) {
    roots_ += fmt::format("      {}:\n        render: [number{}]\n        formula:\n", name,
                          with_percent ? ", percent" : "");
    const bool is_derived = !metric.formula.empty();
    if (!is_derived || metric.visibility != Visibility::exclusive_only)
      roots_ += "          inclusive:\n            standard: " + expression(Scope::execution) + "\n";
    if (!is_derived || metric.visibility != Visibility::inclusive_only) {
      roots_ += "          exclusive:\n            custom: " + expression(Scope::lex_aware) +
                "\n            standard: " + expression(Scope::function) + "\n";
    }
  }

  void add_measured(std::size_t index) {
    const Metric& metric = metrics_.measured[index];
    if (metric.visibility == Visibility::never) return;
    add_root(metric);
    add_variant(metric, "Sum", true, input(index, Statistic::sum));
    // No deviation: hpcviewer squares the stored sum of squares again, and would show a wrong one.
    if (settings_.moments) {
      add_variant(metric, "Mean", false, [&](Scope scope) {
        return operation("/", fmt::format("{}, {}", input(index, Statistic::sum)(scope), profile_count_));
      });
    }
    if (settings_.extrema) {
      add_variant(metric, "Min", false, input(index, Statistic::min));
      add_variant(metric, "Max", false, input(index, Statistic::max));
    }
  }

  // Nothing if the formula names a metric that has no values.
  std::optional<std::string> expand(const Formula& formula, Scope scope) const {
    std::vector<std::string> stack;
    for (const FormulaTerm& term : formula) {
      if (term.kind == FormulaTerm::Kind::number) {
        stack.push_back(term.text);
      } else if (term.kind == FormulaTerm::Kind::metric) {
        const auto& all = metrics_.measured;
        const auto found = std::find_if(all.begin(), all.end(),
                                        [&](const Metric& metric) { return metric.name == term.text; });
        if (found == all.end()) return std::nullopt;
        stack.push_back(input(found - all.begin(), Statistic::sum)(scope));
      } else {
        const auto first = stack.end() - term.operands;
        std::string operands = *first;
        for (auto operand = first + 1; operand != stack.end(); ++operand) operands += ", " + *operand;
        stack.erase(first, stack.end());
        stack.push_back(operation(term.text, operands));
      }
    }
    return stack.back();
  }

  void add_derived(const Metric& metric) {
    if (metric.visibility == Visibility::never || !expand(metric.formula, Scope::execution)) return;
    add_root(metric);
    add_variant(metric, "\"\"", metric.show_percent,
                [&](Scope scope) { return *expand(metric.formula, scope); });
  }

  const Settings& settings_;
  const Metrics& metrics_;
  Statistics statistics_;
  std::size_t profile_count_;
  std::string inputs_, roots_;
};

}  // namespace

void write_taxonomy(const Job& job, const Collection& collection) {
  make_directories(job.database, "metrics");
  create_file(job.database / "metrics" / "default.yaml", Taxonomy(job, collection).text());
}

}  // namespace sonde::prof
