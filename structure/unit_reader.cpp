#include "structure/unit_reader.hpp"

#include <dwarf.h>

namespace sonde::structure {

// Opened late, since a binary without debug information has nothing to open.
Dwarf* UnitReader::dwarf() {
  if (!handle_.main) handle_ = info_.open();
  return handle_.main.get();
}

void UnitReader::select(std::uint64_t offset) {
  if (offset == unit_.offset) return;
  unit_ = {offset};
  tables_.clear();
  if (offset == DebugInfo::no_unit) return;
  try {
    info_.file().is_cubin() ? open_line_table(offset) : open_unit(offset);
    if (unit_.lines != nullptr) unit_.sequences = unit_.lines->sequences(info_.code());
    if (unit_.die) index_definitions();
  } catch (const Error& error) {
    unit_.problem = error.what();
  }
}

// With `nvcc -G` a unit refers to the table.
void UnitReader::open_line_table(std::uint64_t offset) {
  unit_.lines = &tables_.try_emplace(nullptr, info_.file(), offset, "").first->second;
  if (info_.file().section_bytes(".debug_info").empty()) return;
  Dwarf_Die die;
  for (Dwarf_CU* unit = nullptr; dwarf_get_units(dwarf(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0;)
    if (number_of(die, DW_AT_stmt_list) == offset) unit_.die = die;
}

void UnitReader::open_unit(std::uint64_t offset) {
  Dwarf_Die die;
  if (dwarf_offdie(dwarf(), offset, &die) == nullptr) fail_dwarf();
  unit_.lines = table_of(die.cu);
  if (info_.lacks_shared_file()) return;
  std::uint8_t type = 0;
  Dwarf_Die split{};
  if (dwarf_cu_info(die.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr) != 0) fail_dwarf();
  if (type == DW_UT_skeleton && split.addr == nullptr) {
    std::string_view name = text_of(die, DW_AT_dwo_name);
    if (name.empty()) name = text_of(die, DW_AT_GNU_dwo_name);
    unit_.problem =
        "its split debug file " + std::string(name) + " is missing, damaged or from another build";
    return;
  }
  unit_.die = type == DW_UT_skeleton ? split : die;
}

LineTable* UnitReader::table_of(Dwarf_CU* unit) {
  const Dwarf* owner = dwarf_cu_getdwarf(unit);
  if (owner != dwarf() && owner != handle_.shared.get()) return unit_.lines;  // a .dwo file
  if (const auto known = tables_.find(unit); known != tables_.end()) return &known->second;
  Dwarf_Die die;
  if (dwarf_cu_die(unit, &die, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) == nullptr) fail_dwarf();
  const auto offset = number_of(die, DW_AT_stmt_list);
  if (!offset && dwarf_hasattr(&die, DW_AT_stmt_list) != 0) fail_dwarf();
  if (!offset) return nullptr;
  // Looking for a string of the missing shared file would have libdw open whatever stands in its place.
  Dwarf_Attribute value;
  const bool is_lost = info_.lacks_shared_file() &&
                       dwarf_whatform(dwarf_attr(&die, DW_AT_comp_dir, &value)) == DW_FORM_GNU_strp_alt;
  const char* directory = is_lost ? nullptr : dwarf_formstring(dwarf_attr(&die, DW_AT_comp_dir, &value));
  const ElfFile& file = owner == dwarf() ? info_.file() : *info_.shared_file();
  return &tables_.try_emplace(unit, file, *offset, directory != nullptr ? directory : "").first->second;
}

void UnitReader::index_definitions() {
  names_.set_default_language(dwarf_srclang(&*unit_.die));
  std::vector<Definition> definitions;
  for (Dwarf_Die die : names_.outline_around(*unit_.die).functions()) {
    if (dwarf_hasattr(&die, DW_AT_low_pc) == 0 && dwarf_hasattr(&die, DW_AT_ranges) == 0) continue;
    for (const Range& range : ranges_of(die))
      if (find_range(info_.code(), range.begin) != nullptr) definitions.push_back({range, die});
  }
  make_disjoint(definitions);
  unit_.definitions = std::move(definitions);
}

std::optional<Dwarf_Die> UnitReader::definition_at(std::uint64_t address) const {
  const Definition* found = find_range(unit_.definitions, address);
  return found != nullptr ? std::optional(found->die) : std::nullopt;
}

}  // namespace sonde::structure
