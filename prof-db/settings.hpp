#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "prof-db/source_search.hpp"
#include "structure/replacement.hpp"

namespace sonde::prof {

// How a database is built. Its bytes do not depend on `threads`, `memory` or `structure_cache`.
struct Settings {
  std::filesystem::path output;
  bool force = false;
  bool unique = false;  // if the output exists, take another name
  bool dry_run = false;
  std::string title;

  bool all_runs = false;
  std::vector<std::string> only_programs;  // base names
  // Unless it is 0, a large job gets a database of about so many ranks: see merge/rank_sample.hpp. For a team
  // of one.
  std::size_t typical_ranks = 0;

  std::vector<std::filesystem::path> structure_files;
  std::vector<structure::Replacement> replacements;
  SourceSearch source_search;
  std::filesystem::path structure_cache;  // empty for none
  bool foreign = false;                   // open no file outside the measurements
  bool ignore_structs = false;

  bool moments = false;  // mean and deviation in the summary
  bool extrema = false;  // minimum and maximum
  bool traces = true;
  bool sources = true;
  bool legacy = false;

  unsigned threads = 1;
  std::uint64_t memory = 256 << 20;  // for values, in each process
  int verbosity = 0;                 // below 0: errors only
};

}  // namespace sonde::prof
