#include "structure/elf/eh_frame.hpp"

#include <dwarf.h>

#include <unordered_map>

#include "common/cursor.hpp"

namespace sonde::structure {
namespace {

std::uint64_t read_number(Cursor& cursor, std::uint8_t encoding) {
  switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8: return cursor.read<std::uint64_t>();
    case DW_EH_PE_uleb128: return cursor.unsigned_leb();
    case DW_EH_PE_sleb128: return cursor.signed_leb();
    case DW_EH_PE_udata2: return cursor.read<std::uint16_t>();
    case DW_EH_PE_sdata2: return cursor.read<std::int16_t>();
    case DW_EH_PE_udata4: return cursor.read<std::uint32_t>();
    case DW_EH_PE_sdata4: return cursor.read<std::int32_t>();
    default: cursor.fail();
  }
}

std::uint64_t read_pointer(Cursor& cursor, std::uint8_t encoding) {
  if (encoding == DW_EH_PE_omit) return 0;
  const std::uint64_t place = cursor.address();
  const std::uint64_t value = read_number(cursor, encoding);
  return value != 0 && (encoding & 0x70) == DW_EH_PE_pcrel ? place + value : value;
}

// A common information entry (CIE): how the FDEs that refer to it are encoded.
struct Cie {
  bool is_augmented = false;
  std::uint8_t address_encoding = DW_EH_PE_absptr;
  std::uint8_t lsda_encoding = DW_EH_PE_omit;
};

Cie read_cie(Cursor entry) {
  Cie cie;
  const std::uint8_t version = entry.byte();
  const std::string_view augmentation = entry.string();
  cie.is_augmented = augmentation.starts_with('z');
  if (!cie.is_augmented) return cie;
  if (version >= 4) entry.take(2);
  entry.unsigned_leb();                                // code alignment
  entry.signed_leb();                                  // data alignment
  version == 1 ? entry.byte() : entry.unsigned_leb();  // return address register
  Cursor data = entry.part(entry.unsigned_leb());
  for (const char letter : augmentation) {
    if (letter == 'R') cie.address_encoding = data.byte();
    if (letter == 'L') cie.lsda_encoding = data.byte();
    if (letter == 'P') read_pointer(data, data.byte());
  }
  return cie;
}

Fde read_fde(Cursor entry, const Cie& cie) {
  Fde fde;
  fde.begin = read_pointer(entry, cie.address_encoding);
  fde.end = fde.begin + read_number(entry, cie.address_encoding);
  if (cie.is_augmented) {
    Cursor data = entry.part(entry.unsigned_leb());
    if (!data.done()) fde.lsda = read_pointer(data, cie.lsda_encoding);
  }
  const std::uint8_t first_rule = entry.done() ? 0 : entry.byte();
  fde.starts_inside_function = first_rule == DW_CFA_def_cfa || first_rule == DW_CFA_def_cfa_offset;
  return fde;
}

Cursor find_table(const ElfFile& file) {
  if (const Section* section = file.section(".eh_frame"))
    return {section->bytes, ".eh_frame", section->address};
  if (file.frame_header() == 0) return {{}, ".eh_frame"};
  Cursor header(file.at(file.frame_header()), ".eh_frame_hdr", file.frame_header());
  const auto encoding = static_cast<std::uint8_t>(header.take(4)[1]);
  const std::uint64_t address = read_pointer(header, encoding);
  return {file.at(address), ".eh_frame", address};
}

}  // namespace

void read_fdes(const ElfFile& file, std::vector<Fde>& fdes) {
  std::unordered_map<std::uint64_t, Cie> cies;
  for (Cursor table = find_table(file); table.remaining() >= 4;) {
    const std::uint64_t start = table.address();
    std::uint64_t size = table.read<std::uint32_t>();
    if (size == 0) return;
    if (size == UINT32_MAX) size = table.read<std::uint64_t>();
    Cursor entry = table.part(size);
    const std::uint64_t place = entry.address();
    const auto distance = entry.read<std::uint32_t>();
    if (distance == 0) {
      cies[start] = read_cie(entry);
    } else if (const auto cie = cies.find(place - distance); cie != cies.end()) {
      fdes.push_back(read_fde(entry, cie->second));
    } else {
      table.fail();
    }
  }
}

void read_try_ranges(const ElfFile& file, const Fde& fde, std::vector<TryRange>& ranges) {
  if (fde.lsda == 0) return;
  const std::size_t count = ranges.size();
  try {
    Cursor header(file.at(fde.lsda), "an exception table", fde.lsda);
    const std::uint8_t base_encoding = header.byte();
    const std::uint64_t base =
        base_encoding == DW_EH_PE_omit ? fde.begin : read_pointer(header, base_encoding);
    if (header.byte() != DW_EH_PE_omit) header.unsigned_leb();  // the table of types
    const std::uint8_t encoding = header.byte();
    for (Cursor sites = header.part(header.unsigned_leb()); !sites.done();) {
      const std::uint64_t begin = fde.begin + read_number(sites, encoding);
      const std::uint64_t end = begin + read_number(sites, encoding);
      const std::uint64_t landing_pad = read_number(sites, encoding);
      sites.unsigned_leb();  // the action
      // Clang's tables for the parts of a split function run on into each other.
      if (!fde.contains(begin)) break;
      if (landing_pad != 0) ranges.push_back({{begin, end}, base + landing_pad});
    }
  } catch (const Error&) {
    ranges.resize(count);
  }
}

}  // namespace sonde::structure
