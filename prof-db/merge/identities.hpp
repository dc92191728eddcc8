#pragma once

#include <vector>

#include "prof-db/merge/collect.hpp"

namespace sonde::prof {

// Numbers the nodes, and makes every profile's identifiers unique. A rank's children, its other program
// images and its other runs all have a thread 0; the first file keeps its numbers, and the others' follow the
// highest.
void settle_identifiers(std::vector<FileFacts>& files);

}  // namespace sonde::prof
