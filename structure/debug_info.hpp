// Reads DWARF for single functions, touching only the units that hold them.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "structure/code_map.hpp"
#include "structure/debug_files.hpp"
#include "structure/function_source.hpp"

namespace sonde::structure {

// What all threads share: the unpacked sections, and which unit covers which code.
class DebugInfo {
 public:
  static constexpr std::uint64_t no_unit = UINT64_MAX;

  // Damage leaves as many units as could be read.
  DebugInfo(ElfFile& binary, DebugFiles& files);

  const std::string& damage() const { return damage_; }

  // Reading functions in the order of their units is much faster.
  std::uint64_t unit_at(std::uint64_t address) const;

 private:
  friend class DebugReader;
  class Handle;

  struct UnitRange : Range {
    std::uint64_t unit = 0;  // the offset of its entry; in a cubin, of its line table
  };

  void index_units();
  void index_line_tables();

  const ElfFile& binary_;
  ElfFile& file_;
  ElfFile* shared_;
  bool lacks_shared_;
  std::string damage_;
  std::vector<UnitRange> units_;
  mutable std::mutex opening_;  // libelf is not safe for threads
};

// libdw needs a handle for each thread, and so does this.
class DebugReader {
 public:
  explicit DebugReader(const DebugInfo& info);
  ~DebugReader();

  // Gives as much as can be read, and at the least the symbol's name. Sets `problem` if that is not all.
  FunctionSource read(const Function& function, std::string& problem);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sonde::structure
