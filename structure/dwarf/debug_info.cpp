#include "structure/dwarf/debug_info.hpp"

#include <dwarf.h>

#include "structure/dwarf/dies.hpp"
#include "structure/dwarf/line_table.hpp"

namespace sonde::structure {

DebugInfo::DebugInfo(ElfFile& binary, DebugFiles& files)
    : binary_(binary),
      file_(files.separate ? *files.separate : binary),
      shared_(files.shared.get()),
      files_(files) {
  if (!file_.has_debug_information()) return;
  try {
    file_.unpack_debug_sections();
    if (shared_ != nullptr) shared_->unpack_debug_sections();
    file_.is_cubin() ? index_line_tables() : index_units();
  } catch (const Error& error) {
    damage_ = error.what();
  }
  make_disjoint(units_);
}

// Clang writes no .debug_aranges, and the first entry of each unit says the same at little more cost.
void DebugInfo::index_units() {
  const DwarfHandle handle = open();
  Dwarf_Off next = 0;
  std::size_t header_size = 0;
  for (Dwarf_Off offset = 0; offset < file_.section_bytes(".debug_info").size(); offset = next) {
    Dwarf_Die unit;
    if (dwarf_nextcu(handle.main.get(), offset, &next, &header_size, nullptr, nullptr, nullptr) != 0 ||
        next <= offset || dwarf_offdie(handle.main.get(), offset + header_size, &unit) == nullptr)
      fail_dwarf();
    try {
      if (dwarf_tag(&unit) == DW_TAG_invalid) fail_dwarf();
      for (const Range& range : ranges_of(unit))
        if (find_range(code(), range.begin) != nullptr) units_.push_back({range, offset + header_size});
    } catch (const Error& error) {
      damage_ = error.what();
    }
  }
}

// `nvcc -lineinfo` writes line tables that no unit refers to.
void DebugInfo::index_line_tables() {
  for (std::uint64_t offset = 0; offset < file_.section_bytes(".debug_line").size();) {
    const LineTable table(file_, offset, {});
    for (const LineSequence& sequence : table.sequences(code())) units_.push_back({sequence, offset});
    offset = table.end_offset();
  }
}

std::uint64_t DebugInfo::unit_at(std::uint64_t address) const {
  const UnitRange* range = find_range(units_, address);
  return range != nullptr ? range->unit : no_unit;
}

DwarfHandle DebugInfo::open() const {
  const std::lock_guard lock(opening_);
  DwarfHandle handle;
  handle.main.reset(dwarf_begin_elf(file_.handle(), DWARF_C_READ, nullptr));
  if (!handle.main) fail_dwarf();
  if (shared_ == nullptr) return handle;
  handle.shared.reset(dwarf_begin_elf(shared_->handle(), DWARF_C_READ, nullptr));
  if (!handle.shared) fail_dwarf();
  dwarf_setalt(handle.main.get(), handle.shared.get());
  return handle;
}

}  // namespace sonde::structure
