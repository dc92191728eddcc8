// With -gsplit-dwarf a binary keeps only a skeleton of each unit, with its lines and addresses. The entries
// are in a .dwo file, or in a .dwp package of many, and name addresses by their index in the skeleton's
// table.
//
// libdw can join the two, but only where the compiler left the file, and in older versions neither with zstd
// nor from a package. So here libdw is shown the split unit alone, and its addresses are looked up by hand.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "structure/dwarf/debug_info.hpp"

namespace sonde::structure {

// The sections of a .dwo or .dwp file.
class SplitFile {
 public:
  // Throws Error.
  explicit SplitFile(const std::filesystem::path& path);

  // Narrows a package to one unit; false if it has none of that id. No handle on the file may be open.
  bool select(std::uint64_t id);
  const ElfFile& elf() const { return file_; }

 private:
  ElfFile file_;
  std::map<std::string_view, Bytes> whole_sections_;
};

class SplitUnit {
 public:
  // Null unless the file holds the skeleton's unit. Damage throws Error.
  static std::unique_ptr<SplitUnit> open(std::shared_ptr<SplitFile> file, Dwarf_Die skeleton,
                                         const ElfFile& skeletons_file);

  Dwarf_Die root() const { return root_; }

  // For entries of this unit. Damage throws Error.
  std::vector<Range> ranges_of(Dwarf_Die die) const;
  std::optional<std::uint64_t> address_of(Dwarf_Die die, unsigned attribute) const;

 private:
  std::uint64_t address_at(std::uint64_t index) const;
  std::vector<Range> read_range_list(Dwarf_Attribute list) const;
  std::vector<Range> read_old_range_list(Dwarf_Attribute list) const;
  std::uint64_t read_offset(Bytes bytes) const;

  std::shared_ptr<SplitFile> file_;
  std::unique_ptr<Dwarf, DwarfHandle::Closer> dwarf_;
  Dwarf_Die root_{};
  Dwarf_Half version_ = 0;
  std::uint8_t offset_size_ = 0;
  std::uint64_t base_address_ = 0;
  Bytes addresses_;
  Bytes old_ranges_;  // of DWARF 4
};

}  // namespace sonde::structure
