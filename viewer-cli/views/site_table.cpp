#include "viewer-cli/views/site_table.hpp"

namespace sonde::viewer {

Value full_name_of(const CallTree& tree, SiteId site) {
  return site == SiteId::root ? Value() : tree.site(site).full_name();
}

TableColumns with_site(TableColumns columns) {
  columns.insert(columns.end(), {"function", "file", {"line", Type::number}, derived("site")});
  return columns;
}

Values with_site(Values values, const CallTree& tree, const CallSite& site) {
  const Site& best = tree.site(site.best(tree));
  const std::string name = site.function_name(tree), place = best.location();
  Line label(name);
  label.add(place.empty() || name.starts_with(place) ? "" : "  " + place, Style::faint)
      .link_to(site.best(tree));
  values.insert(values.end(), {full_name_of(tree, site.function), text_or_nothing(best.file),
                               number_or_nothing(best.line), label});
  return values;
}

}  // namespace sonde::viewer
