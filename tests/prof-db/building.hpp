// What the builder's tests share.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "prof-db/format/database.hpp"
#include "prof-db/input/input.hpp"
#include "prof-db/settings.hpp"

namespace sonde::testing {

// Builds quietly, with a team of `members` that are threads of this process.
void build(const std::filesystem::path& input, const std::filesystem::path& output,
           prof::Settings settings = {}, unsigned members = 1);
void build(const prof::Inputs& inputs, const std::filesystem::path& output, prof::Settings settings = {},
           unsigned members = 1);

// Such as "main thread/main/a.c:3/loop a.c:4/app+0x10"; an inlined function is in brackets.
std::string path_of(const database::Database& database, database::ContextId context);

using Costs = std::map<std::string, double>;

// The summary's values that are not zero, by path.
Costs costs_of(const database::Database& database, database::Scope scope, std::size_t metric = 0);

// The content of each file below a directory, by its relative path.
std::map<std::string, std::string> files_in(const std::filesystem::path& directory);

// The warnings that a build has left in its database, one a line.
std::string notes_of(const database::Database& database);

}  // namespace sonde::testing
