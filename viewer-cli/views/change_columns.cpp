#include "viewer-cli/views/change_columns.hpp"

#include <fmt/format.h>

namespace sonde::viewer {
namespace {

std::string growth_of(const Change& change) {
  constexpr double too_many_percent = 10;
  if (change.before == 0) return "new";
  if (change.after == 0) return "gone";
  const double ratio = change.after / change.before;
  return ratio >= too_many_percent ? fmt::format("×{:.0f}", ratio)
                                   : signed_percent(change.amount() / change.before);
}

}  // namespace

TableColumns with_change(TableColumns columns, Unit unit) {
  columns.insert(columns.end(), {{"before", unit},
                                 {"after", unit},
                                 {"change", unit},
                                 {"error", unit},
                                 derived("signed_change", Type::count),
                                 derived("signed_share", Type::share),
                                 derived("plus_or_minus", Type::count)});
  return columns;
}

Values with_change(Values values, const Change& change, Unit unit, bool counts) {
  const double amount = without_residue(change.amount(), change.before);
  const Style style = !counts ? Style::faint : amount > 0 ? Style::bad : Style::good;
  values.insert(
      values.end(),
      {change.before, change.after, amount, change.error, Line(signed_quantity(amount, unit), style),
       Line(amount == 0 ? "" : growth_of(change), style),
       Line(change.error > 0 ? "±" + quantity(change.error, unit) : "", Style::faint)});
  return values;
}

Layout changes_layout(std::string title, Shown label) {
  return {std::move(title),
          {{"change", "signed_change"},
           {"", "signed_share"},
           {"error", "plus_or_minus"},
           {"before", "before"},
           {"after", "after"},
           std::move(label)}};
}

}  // namespace sonde::viewer
