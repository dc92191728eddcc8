// Made-up inputs for the tests, fuzzers and benchmarks of the database builder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "hpcrun-like/format/measurement.hpp"
#include "prof-db/input/input.hpp"

namespace sonde::testing {

// Uses everything that the measurement format can express. Ranks of one seed share many call paths.
measurement::Process random_process(std::uint32_t rank, std::uint64_t seed, std::size_t nodes = 40);
// Random timelines over the whole of its life, and readings of a steady memory.
void add_timelines(measurement::Process& process, std::size_t points, std::size_t readings);

// Writes the process where `sonde run -o DIRECTORY` would have, and returns the file.
std::filesystem::path save(const measurement::Process& process, const std::filesystem::path& directory);

// Builds hpcrun's packed, big-endian data.
struct BigEndianWriter {
  std::string bytes;

  BigEndianWriter& number(std::uint64_t value, int size);
  BigEndianWriter& real(double value);
  BigEndianWriter& string(const std::string& text);
};

struct HpcrunFile {
  struct Node {
    std::uint32_t id, parent;
    std::uint16_t module;  // 0 for a placeholder
    std::uint64_t address;
    bool unwound = true;
  };
  struct Metric {
    std::string name;
    bool is_real = true;
    bool on_function = false;
    std::uint64_t period = 1;
    std::string formula;
  };
  struct Value {
    std::uint32_t node;
    std::uint16_t metric;
    double amount;
  };

  std::string program = "app";
  std::uint32_t rank = 0, thread = 0;
  std::vector<std::string> modules;  // their ids start at 1
  std::vector<Node> nodes;
  std::vector<Metric> metrics;
  std::vector<Value> values;
  std::vector<std::pair<std::uint64_t, std::uint32_t>> trace;

  std::string profile_bytes() const;
  std::string trace_bytes() const;
  void save(const std::filesystem::path& directory) const;
};

// Has every kind of node, value and metric. Its totals are 7.5 of `CPUTIME (sec)` and 3000 of `cycles`.
HpcrunFile example_hpcrun_file();
// What its modules 2 and 3 name.
std::string example_kernel_symbols();
std::string example_logical_names();

// Whether a reader's result keeps the promises of input.hpp.
bool is_well_formed(const prof::Measurement& measurement);

}  // namespace sonde::testing
