// DWARF is read for single functions, touching only the units that hold them. This is what all threads share:
// the unpacked sections, and which unit covers which code.
#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "structure/elf/debug_files.hpp"

namespace sonde::structure {

// libdw needs one for each thread.
struct DwarfHandle {
  struct Closer {
    void operator()(Dwarf* dwarf) const { dwarf_end(dwarf); }
  };

  std::unique_ptr<Dwarf, Closer> shared;  // null without dwz; it must outlive `main`
  std::unique_ptr<Dwarf, Closer> main;
};

class DebugInfo {
 public:
  static constexpr std::uint64_t no_unit = UINT64_MAX;

  // Damage leaves as many units as could be read.
  DebugInfo(ElfFile& binary, DebugFiles& files);

  const std::vector<Range>& code() const { return binary_.code(); }
  const ElfFile& file() const { return file_; }  // the binary, or its separate debug file
  const ElfFile* shared_file() const { return shared_; }
  bool lacks_shared_file() const { return files_.lacks_shared; }
  const DebugFiles& files() const { return files_; }
  const std::string& damage() const { return damage_; }

  // The offset of the unit's entry; in a cubin, of its line table.
  std::uint64_t unit_at(std::uint64_t address) const;

  // Throws Error.
  DwarfHandle open() const;

 private:
  struct UnitRange : Range {
    std::uint64_t unit = 0;
  };

  void index_units();
  void index_line_tables();

  const ElfFile& binary_;
  ElfFile& file_;
  ElfFile* shared_;
  const DebugFiles& files_;
  std::string damage_;
  std::vector<UnitRange> units_;
  mutable std::mutex opening_;  // libelf is not safe for threads
};

}  // namespace sonde::structure
