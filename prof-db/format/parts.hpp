// HPCToolkit's files do not say which database they belong to, and one from another build can open and give
// plausible nonsense. So sonde.db records a fingerprint of each.
#pragma once

#include <filesystem>

#include "prof-db/format/tables.hpp"

namespace sonde::database {

// The table `parts`, of the finished files in a directory.
TableBuilder describe_parts(const std::filesystem::path& directory);

// Throws if there is such a table, and this file of that name is not in it.
void check_part(const Tables& tables, std::string_view name, const CheckedFile& file);

}  // namespace sonde::database
