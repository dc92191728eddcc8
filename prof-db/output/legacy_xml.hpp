#pragma once

#include <vector>

#include "prof-db/output/legacy_values.hpp"

namespace sonde::prof {

// Writes experiment.xml into the database's directory.
void write_experiment(const database::Database& database, const LegacyTree& tree,
                      const std::vector<Columns>& columns);

}  // namespace sonde::prof
