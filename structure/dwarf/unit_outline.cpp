// DWARF has no index from an address to a function, and an entry does not point to its parent. Walking a C++
// unit with libdw takes a lock for each entry, and without DW_AT_sibling, which Clang omits, passes over each
// entry once for every level above it. This skims the bytes once: libdw explains each abbreviation, and most
// come to a fixed size.
#include "structure/dwarf/unit_outline.hpp"

#include <dwarf.h>

#include <optional>
#include <unordered_map>
#include <utility>

#include "common/cursor.hpp"
#include "structure/dwarf/dies.hpp"

namespace sonde::structure {
namespace {

struct FormSizes {
  Dwarf_Half version = 0;
  std::uint8_t address = 0;
  std::uint8_t offset = 0;
};

std::optional<unsigned> fixed_size(std::uint64_t form, const FormSizes& sizes) {
  // clang-format off
  switch (form) {
    case DW_FORM_flag_present: case DW_FORM_implicit_const: return 0;
    case DW_FORM_data1: case DW_FORM_ref1: case DW_FORM_strx1: case DW_FORM_addrx1: case DW_FORM_flag: return 1;
    case DW_FORM_data2: case DW_FORM_ref2: case DW_FORM_strx2: case DW_FORM_addrx2: return 2;
    case DW_FORM_strx3: case DW_FORM_addrx3: return 3;
    case DW_FORM_data4: case DW_FORM_ref4: case DW_FORM_strx4: case DW_FORM_addrx4: case DW_FORM_ref_sup4: return 4;
    case DW_FORM_data8: case DW_FORM_ref8: case DW_FORM_ref_sig8: case DW_FORM_ref_sup8: return 8;
    case DW_FORM_data16: return 16;
    case DW_FORM_addr: return sizes.address;
    case DW_FORM_ref_addr: return sizes.version == 2 ? sizes.address : sizes.offset;
    case DW_FORM_strp: case DW_FORM_line_strp: case DW_FORM_strp_sup: case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt: case DW_FORM_GNU_strp_alt: return sizes.offset;
    default: return std::nullopt;
  }
  // clang-format on
}

void skip_value(Cursor& cursor, std::uint64_t form, const FormSizes& sizes) {
  if (form == DW_FORM_indirect) form = cursor.unsigned_leb();
  // clang-format off
  switch (form) {
    case DW_FORM_string: cursor.string(); break;
    case DW_FORM_block1: cursor.take(cursor.byte()); break;
    case DW_FORM_block2: cursor.take(cursor.read<std::uint16_t>()); break;
    case DW_FORM_block4: cursor.take(cursor.read<std::uint32_t>()); break;
    case DW_FORM_block: case DW_FORM_exprloc: cursor.take(cursor.unsigned_leb()); break;
    case DW_FORM_sdata: case DW_FORM_udata: case DW_FORM_ref_udata: case DW_FORM_strx: case DW_FORM_addrx:
    case DW_FORM_loclistx: case DW_FORM_rnglistx: case DW_FORM_GNU_addr_index: case DW_FORM_GNU_str_index:
      while ((cursor.byte() & 0x80) != 0) {}
      break;
    default: cursor.take(fixed_size(form, sizes).value_or(UINT32_MAX));
  }
  // clang-format on
}

// What the entries with one abbreviation have in common.
struct Abbreviation {
  struct Step {
    std::uint64_t fixed_bytes = 0;  // before the value
    unsigned form = 0;
  };

  bool is_known = false;
  bool has_children = false;
  bool is_function = false;
  std::vector<Step> steps;
  std::uint64_t last_bytes = 0;
};

Abbreviation abbreviation_of(Dwarf_Die die, const FormSizes& sizes) {
  const int tag = dwarf_tag(&die);
  if (tag == DW_TAG_invalid) fail_dwarf();
  Abbreviation abbreviation{true, dwarf_abbrevhaschildren(die.abbrev) > 0, tag == DW_TAG_subprogram};
  unsigned name = 0;
  unsigned form = 0;
  for (std::size_t index = 0; dwarf_getabbrevattr(die.abbrev, index, &name, &form, nullptr) == 0; ++index) {
    if (constexpr std::size_t most_attributes = 256; index == most_attributes) fail_dwarf();
    if (name == DW_AT_declaration) abbreviation.is_function = false;
    if (const auto size = fixed_size(form, sizes)) {
      abbreviation.last_bytes += *size;
    } else {
      abbreviation.steps.push_back({std::exchange(abbreviation.last_bytes, 0), form});
    }
  }
  return abbreviation;
}

// The whole unit, header and all.
Bytes bytes_of(Dwarf_CU* unit, const char* start, const FormSizes& sizes) {
  const std::size_t length_size = sizes.offset == 4 ? 4 : 12;
  std::uint64_t length = 0;
  std::memcpy(&length, start + length_size - sizes.offset, sizes.offset);
  if (length > UINT32_MAX - length_size) fail_dwarf();
  // Only libdw knows where the section of a split unit ends.
  Dwarf_Die last;
  const std::uintptr_t last_byte = reinterpret_cast<std::uintptr_t>(start) + length_size + length - 1;
  if (dwarf_die_addr_die(dwarf_cu_getdwarf(unit), reinterpret_cast<void*>(last_byte), &last) == nullptr ||
      last.cu != unit)
    fail_dwarf();
  return {reinterpret_cast<const std::byte*>(start), length_size + length};
}

}  // namespace

UnitOutline::UnitOutline(Dwarf_Die member)
    : unit_(member.cu), start_(static_cast<char*>(member.addr) - dwarf_cuoffset(&member)) {
  FormSizes sizes;
  Dwarf_Die root;
  if (dwarf_cu_die(unit_, &root, &sizes.version, nullptr, &sizes.address, &sizes.offset, nullptr, nullptr) ==
      nullptr)
    fail_dwarf();
  Cursor cursor(bytes_of(unit_, start_, sizes), ".debug_info");
  cursor.take(dwarf_cuoffset(&root));

  // Compilers number abbreviations from 1.
  constexpr std::uint64_t most_dense = 1 << 14;
  std::vector<Abbreviation> dense_abbreviations;
  std::unordered_map<std::uint64_t, Abbreviation> other_abbreviations;
  std::vector<std::uint32_t> open;
  do {
    const std::uint32_t offset = cursor.address();
    const std::uint64_t code = cursor.unsigned_leb();
    if (code == 0) {
      if (open.empty()) break;
      parents_[open.back()].end = offset;
      open.pop_back();
      continue;
    }
    if (code < most_dense && code >= dense_abbreviations.size()) dense_abbreviations.resize(code + 1);
    Abbreviation& abbreviation = code < most_dense ? dense_abbreviations[code] : other_abbreviations[code];
    if (!abbreviation.is_known) abbreviation = abbreviation_of(entry_at(offset), sizes);
    for (const auto& [fixed_bytes, form] : abbreviation.steps) {
      cursor.take(fixed_bytes);
      skip_value(cursor, form, sizes);
    }
    cursor.take(abbreviation.last_bytes);
    if (abbreviation.is_function) functions_.push_back(entry_at(offset));
    if (!abbreviation.has_children) continue;
    if (open.size() > deepest_entry) cursor.fail();
    parents_.push_back({offset, UINT32_MAX, open.empty() ? 0 : open.back()});
    open.push_back(parents_.size() - 1);
  } while (!open.empty() && !cursor.done());
}

Dwarf_Die UnitOutline::entry_at(std::uint32_t offset) const { return {.addr = start_ + offset, .cu = unit_}; }

std::vector<Dwarf_Die> UnitOutline::ancestors(Dwarf_Die die) const {
  const std::uint32_t offset = static_cast<char*>(die.addr) - start_;
  const std::size_t before =
      std::ranges::lower_bound(parents_, offset, {}, &Parent::begin) - parents_.begin();
  std::vector<Dwarf_Die> path;
  for (std::size_t index = before > 0 ? before - 1 : 0; index > 0; index = parents_[index].parent)
    if (parents_[index].end > offset) path.push_back(entry_at(parents_[index].begin));
  std::ranges::reverse(path);
  return path;
}

}  // namespace sonde::structure
