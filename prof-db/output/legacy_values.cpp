#include "prof-db/output/legacy_values.hpp"

#include <algorithm>
#include <map>

#include "common/schema/time.hpp"

namespace sonde::prof {

using database::ContextId;
using database::Database;
using database::ProfileId;
using database::Scope;

namespace {

// A scope's exclusive cost is that of its own statements only, which hatchet subtracts again, so that its
// `time` adds up to the total.
void add_up(const LegacyTree& tree, std::size_t width, std::vector<double>& cells) {
  for (std::size_t node = tree.nodes.size() - 1; node > 0; --node) {
    double* own = &cells[node * width];
    double* parent = &cells[tree.nodes[node].parent * width];
    for (std::size_t column = 0; column < width; column += 2) {
      parent[column] += own[column];
      if (tree.nodes[node].element != Element::statement) continue;
      own[column + 1] = own[column];
      parent[column + 1] += own[column];
    }
  }
}

}  // namespace

std::vector<Columns> choose_columns(const Database& database) {
  std::vector<Columns> columns;
  const bool has_time_parts =
      std::ranges::count(database.metrics(), schema::blocked_time_metric, &database::Metric::name) > 0;
  for (const database::Metric& metric : database.metrics()) {
    // The viewer has room for one clock, and the run's own comes first.
    if (has_time_parts && !columns.empty() && schema::is_time_metric(metric.name)) continue;
    const bool is_last_chance = columns.empty() && &metric == &database.metrics().back();
    if (database.summary_value(ContextId::root, *metric.sum(Scope::execution)) == 0 && !is_last_chance)
      continue;
    columns.push_back({&metric, std::string(metric.name) + " (I)", std::string(metric.name) + " (E)"});
  }
  // The viewer shows the columns `time (inc)` and `time`, which hatchet makes of CPUTIME's. REALTIME's own
  // names make it fail.
  const auto named = [&](std::string_view name) {
    return std::find_if(columns.begin(), columns.end(),
                        [&](const Columns& column) { return column.metric->name == name; });
  };
  if (const auto clock = named("REALTIME (sec)"); clock != columns.end()) {
    const bool is_only_clock = named("CPUTIME (sec)") == columns.end();
    clock->inclusive = is_only_clock ? "time (inc)" : "WALLCLOCK (sec) (I)";
    clock->exclusive = is_only_clock ? "time" : "WALLCLOCK (sec) (E)";
  }
  return columns;
}

std::vector<double> cells_of(const Database& database, const LegacyTree& tree,
                             const std::vector<Columns>& columns, ProfileId profile) {
  // The builder gives a sum the id of its instance, so this serves the summary too.
  std::map<database::InstanceId, std::size_t> places;
  for (std::size_t index = 0; index < columns.size(); ++index)
    places[*columns[index].metric->instance(Scope::point)] = 2 * index;
  const std::size_t width = 2 * columns.size();
  std::vector<double> cells(tree.nodes.size() * width);
  database.for_each_value(profile, [&](ContextId context, database::InstanceId id, double value) {
    if (const auto place = places.find(id); place != places.end())
      cells[tree.statements[index_of(context)] * width + place->second] = value;
  });
  if (width > 0) add_up(tree, width, cells);
  return cells;
}

}  // namespace sonde::prof
