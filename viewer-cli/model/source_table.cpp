#include "viewer-cli/model/source_table.hpp"

#include "prof-db/format/database.hpp"
#include "viewer-cli/model/stretch_costs.hpp"

namespace sonde::viewer {

const database::Table* source_table(const Experiment& experiment, std::string_view name) {
  const database::Table& table = experiment.database->tables().table(name);
  if (table.rows == 0) return nullptr;
  return experiment.whole ? &apportioned(experiment, table) : &table;
}

void for_each_origin(const Analysis& analysis, const database::Table& table,
                     const std::function<void(std::size_t, RowOrigin)>& visit) {
  const database::Database& database = *analysis.experiment().database;
  std::vector<const Thread*> chosen(database.profile_count());
  for (const Thread* thread : analysis.threads()) chosen[index_of(thread->profile)] = thread;
  const database::Column profiles = table.column("profile"), contexts = table.column(schema::context_column);
  const bool may_lie_outside = analysis.settings().zoom && contexts.type() != database::ColumnType::absent;
  for (std::size_t index = 0; index < table.rows; ++index) {
    const auto profile = static_cast<std::size_t>(profiles.integer(index));
    const auto context = static_cast<std::size_t>(contexts.integer(index));
    if (profile >= chosen.size() || chosen[profile] == nullptr) continue;
    const Node node = context < database.contexts().size()
                          ? analysis.node_of(id_at<database::ContextId>(context))
                          : root_node;
    if (node != root_node || !may_lie_outside) visit(index, {chosen[profile], node});
  }
}

}  // namespace sonde::viewer
