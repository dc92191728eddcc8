// The command line of `sonde run`, which follows hpcrun's.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/options.hpp"
#include "common/process.hpp"

namespace sonde::launcher {

struct Options {
  std::optional<std::string> answer;  // to --help, or the like
  bool only_checks = false;
  bool lists_events = false;
  bool as_hpcrun = false;
  std::vector<std::string> events;
  std::string counter_rate;  // for counters that give none of their own
  std::string output;
  bool trace = false;
  bool delay = false;
  bool keep_recursion = false;
  bool separate_threads = false;
  bool children = true;
  bool io = true;
  bool every_allocation = false;
  bool python = true;
  bool mpi = true;
  double process_fraction = 1;
  std::optional<std::vector<std::uint64_t>> local_ranks;
  std::string unwinder = "fast";
  std::string writer = "auto";
  std::vector<std::string> environment;  // NAME=VALUE
  std::vector<std::string> notes;        // on options that have no effect
  Command command;
};

// Options end at the first word that is none: the rest is the program's.
Options parse_options(std::span<const std::string> words);

// Those that `sonde profile` has too. They refer to `options`.
std::vector<Option> measuring_options(Options& options);

}  // namespace sonde::launcher
