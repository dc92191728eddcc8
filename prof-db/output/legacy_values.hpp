// A database's values in the terms of experiment.xml and its .metric-db files.
#pragma once

#include <string>
#include <vector>

#include "prof-db/output/legacy_tree.hpp"

namespace sonde::prof {

// A metric, and the names of its two columns.
struct Columns {
  const database::Metric* metric;
  std::string inclusive, exclusive;
};

// Only metrics with values get columns, since the files are dense.
std::vector<Columns> choose_columns(const database::Database& database);

// A row for each node, with an inclusive and an exclusive cell for each metric.
std::vector<double> cells_of(const database::Database& database, const LegacyTree& tree,
                             const std::vector<Columns>& columns, database::ProfileId profile);

}  // namespace sonde::prof
