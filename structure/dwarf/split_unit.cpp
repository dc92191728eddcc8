#include "structure/dwarf/split_unit.hpp"

#include <dwarf.h>

#include "common/cursor.hpp"
#include "structure/dwarf/dies.hpp"

namespace sonde::structure {
namespace {

// The section of a column in a package's index, if Sonde reads it. GNU's version 2 numbers the last
// otherwise.
std::string_view section_of_column(std::uint32_t column, unsigned version) {
  constexpr std::uint32_t info = 1, abbreviations = 3, string_offsets = 6, range_lists = 8;
  switch (column) {
    case info: return ".debug_info.dwo";
    case abbreviations: return ".debug_abbrev.dwo";
    case string_offsets: return ".debug_str_offsets.dwo";
    case range_lists: return version >= 5 ? ".debug_rnglists.dwo" : "";
    default: return "";
  }
}

template <class Value>
Value element(Bytes array, std::uint64_t index, const char* what) {
  Cursor cursor(array, what);
  if (index > array.size()) cursor.fail();
  cursor.take(index * sizeof(Value));
  return cursor.read<Value>();
}

Bytes from(Bytes section, std::uint64_t offset) {
  return section.subspan(std::min<std::uint64_t>(offset, section.size()));
}

std::uint64_t either(Dwarf_Die die, unsigned attribute, unsigned gnu_attribute) {
  return number_of(die, attribute).value_or(number_of(die, gnu_attribute).value_or(0));
}

}  // namespace

SplitFile::SplitFile(const std::filesystem::path& path) : file_(path) {
  file_.unpack_debug_sections(ElfFile::Half::split);
  for (const Section& section : file_.sections()) whole_sections_.try_emplace(section.name, section.bytes);
}

bool SplitFile::select(std::uint64_t id) {
  constexpr const char* what = ".debug_cu_index";
  Cursor index(file_.section_bytes(what), what);
  if (index.done()) return true;
  const unsigned version = index.read<std::uint32_t>() & 0xffff;
  const std::uint64_t columns = index.read<std::uint32_t>();
  const std::uint64_t units = index.read<std::uint32_t>();
  const std::uint64_t slots = index.read<std::uint32_t>();
  if (constexpr unsigned most_columns = 16; columns > most_columns) index.fail();
  const Bytes ids = index.take(slots * 8), rows = index.take(slots * 4), headings = index.take(columns * 4);
  const Bytes offsets = index.take(units * columns * 4), sizes = index.take(units * columns * 4);

  std::uint64_t row = 0;  // they count from 1
  for (std::uint64_t slot = 0; slot < slots && row == 0; ++slot)
    if (element<std::uint64_t>(ids, slot, what) == id) row = element<std::uint32_t>(rows, slot, what);
  if (row == 0) return false;
  for (std::uint64_t column = 0; column < columns; ++column) {
    const std::string_view name = section_of_column(element<std::uint32_t>(headings, column, what), version);
    if (name.empty() || whole_sections_[name].empty()) continue;
    Cursor whole(whole_sections_[name], what);
    whole.take(element<std::uint32_t>(offsets, (row - 1) * columns + column, what));
    file_.substitute(name, whole.take(element<std::uint32_t>(sizes, (row - 1) * columns + column, what)));
  }
  return true;
}

std::unique_ptr<SplitUnit> SplitUnit::open(std::shared_ptr<SplitFile> file, Dwarf_Die skeleton,
                                           const ElfFile& skeletons_file) {
  std::uint64_t wanted = 0;
  if (dwarf_cu_info(skeleton.cu, nullptr, nullptr, nullptr, nullptr, &wanted, nullptr, nullptr) != 0)
    fail_dwarf();
  if (!file->select(wanted)) return nullptr;
  auto unit = std::make_unique<SplitUnit>();
  unit->file_ = std::move(file);
  unit->dwarf_.reset(dwarf_begin_elf(unit->file_->elf().handle(), DWARF_C_READ, nullptr));
  if (!unit->dwarf_) fail_dwarf();
  unit->base_address_ = number_of(skeleton, DW_AT_low_pc).value_or(0);
  unit->addresses_ = from(skeletons_file.section_bytes(".debug_addr"),
                          either(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base));
  unit->old_ranges_ = from(skeletons_file.section_bytes(".debug_ranges"),
                           number_of(skeleton, DW_AT_GNU_ranges_base).value_or(0));
  for (Dwarf_CU* cu = nullptr;
       dwarf_get_units(unit->dwarf_.get(), cu, &cu, &unit->version_, nullptr, &unit->root_, nullptr) == 0;) {
    std::uint64_t id = 0;
    dwarf_cu_info(cu, nullptr, nullptr, nullptr, nullptr, &id, nullptr, &unit->offset_size_);
    if (id == wanted && dwarf_tag(&unit->root_) == DW_TAG_compile_unit) return unit;
  }
  return nullptr;
}

std::uint64_t SplitUnit::address_at(std::uint64_t index) const {
  return element<std::uint64_t>(addresses_, index, ".debug_addr");
}

std::optional<std::uint64_t> SplitUnit::address_of(Dwarf_Die die, unsigned attribute) const {
  Dwarf_Attribute value;
  Dwarf_Word index = 0;
  if (dwarf_attr(&die, attribute, &value) == nullptr) return std::nullopt;
  if (value.form == DW_FORM_addr) return number_of(die, attribute);
  if (dwarf_formudata(&value, &index) != 0) fail_dwarf();
  return address_at(index);
}

std::vector<Range> SplitUnit::ranges_of(Dwarf_Die die) const {
  Dwarf_Attribute value;
  std::vector<Range> ranges;
  if (dwarf_attr(&die, DW_AT_ranges, &value) != nullptr) {
    ranges = version_ >= 5 ? read_range_list(value) : read_old_range_list(value);
  } else if (dwarf_attr(&die, DW_AT_high_pc, &value) != nullptr) {
    const std::uint64_t begin = address_of(die, DW_AT_low_pc).value_or(0);
    const bool is_index = value.form == DW_FORM_addrx || value.form == DW_FORM_GNU_addr_index;
    ranges.push_back({begin, is_index ? address_of(die, DW_AT_high_pc).value_or(0)
                                      : begin + number_of(die, DW_AT_high_pc).value_or(0)});
  }
  std::erase_if(ranges, [](const Range& range) { return range.begin >= range.end; });
  return ranges;
}

std::uint64_t SplitUnit::read_offset(Bytes bytes) const {
  return offset_size_ == 8 ? element<std::uint64_t>(bytes, 0, "a range list")
                           : element<std::uint32_t>(bytes, 0, "a range list");
}

std::vector<Range> SplitUnit::read_range_list(Dwarf_Attribute list) const {
  // The unit's outline has checked that its values lie within it.
  const Bytes section = file_->elf().section_bytes(".debug_rnglists.dwo");
  const auto* value = reinterpret_cast<const std::byte*>(list.valp);
  Bytes entries;
  if (list.form == DW_FORM_rnglistx) {
    constexpr std::size_t longest_number = 10;
    const Bytes table = from(section, offset_size_ == 8 ? 20 : 12);  // after the header
    const std::uint64_t index = Cursor({value, longest_number}, "a range list").unsigned_leb();
    entries = from(table, read_offset(from(table, index * offset_size_)));
  } else if (list.form == DW_FORM_sec_offset) {
    entries = from(section, read_offset({value, offset_size_}));
  }

  Cursor cursor(entries, "a range list");
  const auto indexed = [&] { return address_at(cursor.unsigned_leb()); };
  const auto direct = [&] { return cursor.read<std::uint64_t>(); };
  const auto with_length = [&](std::uint64_t begin) { return Range{begin, begin + cursor.unsigned_leb()}; };
  std::vector<Range> ranges;
  for (std::uint64_t base = base_address_;;) {
    switch (cursor.byte()) {
      case DW_RLE_end_of_list: return ranges;
      case DW_RLE_base_addressx: base = indexed(); break;
      case DW_RLE_base_address: base = direct(); break;
      case DW_RLE_startx_endx: ranges.push_back({indexed(), indexed()}); break;
      case DW_RLE_start_end: ranges.push_back({direct(), direct()}); break;
      case DW_RLE_startx_length: ranges.push_back(with_length(indexed())); break;
      case DW_RLE_start_length: ranges.push_back(with_length(direct())); break;
      case DW_RLE_offset_pair:
        ranges.push_back({base + cursor.unsigned_leb(), base + cursor.unsigned_leb()});
        break;
      default: cursor.fail();
    }
  }
}

std::vector<Range> SplitUnit::read_old_range_list(Dwarf_Attribute list) const {
  if (list.form != DW_FORM_sec_offset) fail_dwarf();
  Cursor cursor(from(old_ranges_, read_offset({reinterpret_cast<const std::byte*>(list.valp), offset_size_})),
                ".debug_ranges");
  std::vector<Range> ranges;
  for (std::uint64_t base = base_address_;;) {
    const auto [begin, end] = cursor.read<Range>();
    if (begin == 0 && end == 0) return ranges;
    if (begin == UINT64_MAX) {
      base = end;
    } else {
      ranges.push_back({base + begin, base + end});
    }
  }
}

}  // namespace sonde::structure
