#include "viewer-cli/views/site_table.hpp"

namespace sonde::viewer {

Line cell(double value, Unit unit) { return Line(value != 0 ? quantity(value, unit) : ""); }

Line count_cell(double count) {
  constexpr double largest_in_full = 1e9;
  if (count == 0 || count >= largest_in_full) return cell(count, Unit::count);
  return Line(trimmed(counted(static_cast<std::uint64_t>(count), "", " ")));
}

Line site_cell(const CallTree& tree, const CallSite& site) {
  const std::string name = site.function_name(tree), place = tree.site(site.best(tree)).location();
  return Line(name).add(place.empty() || name.starts_with(place) ? "" : "  " + place, Style::faint);
}

void add_table(Page& page, const TextTable& table, std::size_t left_out) {
  page.add(table.lines(page.limit()));
  if (left_out > 0) page.add(more_rows(left_out));
}

std::vector<std::string> with_site_columns(std::vector<std::string> columns) {
  columns.insert(columns.end(), {"function", "file", "line"});
  return columns;
}

std::vector<Value> with_site(std::vector<Value> values, const CallTree& tree, const CallSite& site) {
  const Site& place = tree.site(site.best(tree));
  values.emplace_back(site.function == SiteId::root ? Value() : tree.site(site.function).full_name());
  values.push_back(text_or_nothing(place.file));
  values.push_back(number_or_nothing(place.line));
  return values;
}

}  // namespace sonde::viewer
