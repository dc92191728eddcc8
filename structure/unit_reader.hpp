#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "structure/debug_info.hpp"
#include "structure/dies.hpp"
#include "structure/line_table.hpp"

namespace sonde::structure {

// One thread's view of the debug information: a single unit at a time, with its lines and its functions.
class UnitReader {
 public:
  explicit UnitReader(const DebugInfo& info) : info_(info) {}

  const DebugInfo& info() const { return info_; }

  // Reads as much of the unit as it can, unless that one is selected already. `no_unit` is an empty one.
  void select(std::uint64_t offset);

  // Why the unit could not be read whole; empty if it could.
  const std::string& problem() const { return unit_.problem; }

  const std::vector<LineSequence>& sequences() const { return unit_.sequences; }
  const std::string& path_of(const LineRow& row) { return unit_.lines->path(row.file); }

  // The table that numbers the files in the attributes of `unit`, if it has one. With LTO or dwz, the
  // selected unit refers to entries of others. Throws Error.
  LineTable* table_of(Dwarf_CU* unit);

  std::optional<Dwarf_Die> definition_at(std::uint64_t address) const;
  DieNames& names() { return names_; }

 private:
  struct Definition : Range {
    Dwarf_Die die;
  };

  struct Unit {
    std::uint64_t offset = DebugInfo::no_unit;
    std::string problem;
    LineTable* lines = nullptr;
    std::vector<LineSequence> sequences;
    std::optional<Dwarf_Die> die;
    std::vector<Definition> definitions;
  };

  Dwarf* dwarf();
  void open_line_table(std::uint64_t offset);
  void open_unit(std::uint64_t offset);
  void index_definitions();

  const DebugInfo& info_;
  DwarfHandle handle_;
  Unit unit_;
  std::map<const Dwarf_CU*, LineTable> tables_;
  DieNames names_;
};

}  // namespace sonde::structure
