#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <vector>

namespace sonde::structure {

// The two things about a unit of DWARF that take a walk through all of it. Damage throws Error.
class UnitOutline {
 public:
  // `member` is any entry of the unit.
  explicit UnitOutline(Dwarf_Die member);

  // At any depth, and without mere declarations.
  const std::vector<Dwarf_Die>& functions() const { return functions_; }

  // The entries around this one, outermost first and without the unit's own.
  std::vector<Dwarf_Die> ancestors(Dwarf_Die die) const;

  std::size_t size() const { return parents_.size(); }

 private:
  // An entry that has children, in offsets from the start of the unit.
  struct Parent {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    std::uint32_t parent = 0;
  };

  Dwarf_Die entry_at(std::uint32_t offset) const;

  Dwarf_CU* unit_;
  char* start_;
  std::vector<Parent> parents_;  // sorted; the first is the unit's own
  std::vector<Dwarf_Die> functions_;
};

}  // namespace sonde::structure
