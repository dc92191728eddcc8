#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/mapped_file.hpp"
#include "structure/flow/nesting.hpp"

namespace sonde::structure {

// The functions of one binary that have been recovered before. It never fails: what cannot be read is absent,
// and what cannot be written is left out.
class Cache {
 public:
  // `key` must change with anything that changes the results. With no directory or key, nothing is kept.
  Cache(const std::filesystem::path& directory, const std::string& key);

  // The function that holds the address.
  std::optional<FunctionStructure> find(std::uint64_t address) const;

  void add(std::span<const FunctionStructure> functions);

 private:
  struct Record {
    std::uint32_t checksum = 0;
    Bytes body;
  };
  struct Part : Range {
    std::size_t record = 0;
  };

  void load();

  std::filesystem::path path_;
  MappedFile file_;
  std::vector<Record> records_;
  std::vector<Part> parts_;
};

}  // namespace sonde::structure
