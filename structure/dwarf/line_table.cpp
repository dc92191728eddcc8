// libdw can read line tables, but before 0.192 it decodes and sorts a unit's every row just to name a file,
// and keeps them all until it is closed. It also mixes up the rows of overlapping sequences.
#include "structure/dwarf/line_table.hpp"

#include <dwarf.h>

#include <filesystem>

namespace sonde::structure {
namespace {

namespace fs = std::filesystem;

constexpr unsigned nvidia_inlined_call = 0x90;  // DW_LNE_NVIDIA_inlined_call, which older headers lack

// Removing `..` by the text alone goes wrong after a symbolic link, as in Clang's `/bin/../lib/gcc/...`.
std::string tidy(const fs::path& path) {
  const fs::path plain = path.lexically_normal();
  std::error_code error;
  if (!path.is_absolute() || path.native().find("/../") == std::string::npos || fs::exists(plain, error))
    return plain;
  const fs::path real = fs::canonical(path, error);
  return error ? plain : real;
}

}  // namespace

LineTable::LineTable(const ElfFile& file, std::uint64_t offset, std::string_view directory)
    : program_(file.section_bytes(".debug_line"), ".debug_line") {
  program_.take(offset);
  std::uint64_t size = program_.read<std::uint32_t>();
  has_long_offsets_ = size == UINT32_MAX;
  if (has_long_offsets_) size = program_.read<std::uint64_t>();
  program_ = program_.part(size);
  const auto version = program_.read<std::uint16_t>();
  if (version < 2 || version > 5) program_.fail();
  if (version == 5) program_.take(2);  // the sizes of addresses and segments

  Cursor header = program_.part(read_offset(program_));
  instruction_size_ = header.byte();
  header.take(version >= 4 ? 2 : 1);  // operations per instruction, and whether rows begin statements
  line_base_ = header.read<std::int8_t>();
  line_range_ = header.byte();
  if (line_range_ == 0) header.fail();
  operand_counts_ = header.take(header.byte() - 1);

  if (version == 5) {
    directories_ = read_entries(header, file);
    files_ = read_entries(header, file);
    if (directories_.empty()) directories_.emplace_back();
    if (directories_.front().name.empty()) directories_.front().name = directory;
    return;
  }
  directories_.push_back({directory});
  for (auto name = header.string(); !name.empty(); name = header.string()) directories_.push_back({name});
  files_.emplace_back();
  for (auto name = header.string(); !name.empty(); name = header.string()) {
    files_.push_back({name, header.unsigned_leb()});
    header.unsigned_leb();  // the time
    header.unsigned_leb();  // the size
  }
  if (file.is_cubin() && header.remaining() >= 4) {
    Cursor strings(file.section_bytes(".debug_str"), ".debug_str");
    strings.take(header.read<std::uint32_t>());
    inlined_names_ = strings.take(strings.remaining());
  }
}

std::uint64_t LineTable::read_offset(Cursor& cursor) const {
  return has_long_offsets_ ? cursor.read<std::uint64_t>() : cursor.read<std::uint32_t>();
}

std::vector<LineTable::PathEntry> LineTable::read_entries(Cursor& header, const ElfFile& file) const {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> fields(header.byte());
  for (auto& [meaning, form] : fields) {
    meaning = header.unsigned_leb();
    form = header.unsigned_leb();
  }
  const std::uint64_t count = header.unsigned_leb();
  if (count > header.remaining()) header.fail();
  const Bytes line_strings = file.section_bytes(".debug_line_str");
  const Bytes strings = file.section_bytes(".debug_str");
  std::vector<PathEntry> entries(count);
  for (PathEntry& entry : entries) {
    for (const auto& [meaning, form] : fields) {
      std::string_view text;
      std::uint64_t number = 0;
      switch (form) {
        case DW_FORM_string: text = header.string(); break;
        case DW_FORM_line_strp: text = string_at(line_strings, read_offset(header)); break;
        case DW_FORM_strp: text = string_at(strings, read_offset(header)); break;
        case DW_FORM_udata: number = header.unsigned_leb(); break;
        case DW_FORM_data1: number = header.byte(); break;
        case DW_FORM_data2: number = header.read<std::uint16_t>(); break;
        case DW_FORM_data4: header.take(4); break;
        case DW_FORM_data8: header.take(8); break;
        case DW_FORM_data16: text = as_text(header.take(16)); break;
        case DW_FORM_block: header.take(header.unsigned_leb()); break;
        default: header.fail();
      }
      if (meaning == DW_LNCT_path) entry.name = text;
      // An assembler writes zeros for a file whose digest it was not given.
      if (meaning == DW_LNCT_MD5 && form == DW_FORM_data16 && text.find_first_not_of('\0') != text.npos)
        entry.digest = text;
      if (meaning == DW_LNCT_directory_index) entry.directory = number;
    }
  }
  return entries;
}

const std::string& LineTable::path(std::uint64_t file) {
  static const std::string unknown;
  if (file >= files_.size()) return unknown;
  PathEntry& entry = files_[file];
  if (entry.path.empty() && !entry.name.empty()) {
    fs::path path = directories_.front().name;
    if (entry.directory > 0 && entry.directory < directories_.size())
      path /= directories_[entry.directory].name;
    entry.path = tidy(path / entry.name);
    if (!entry.digest.empty()) digests_.emplace(entry.path, entry.digest);
  }
  return entry.path;
}

std::string_view LineTable::digest(const std::string& path) const {
  const auto found = digests_.find(path);
  return found != digests_.end() ? found->second : std::string_view();
}

std::vector<LineSequence> LineTable::sequences(const std::vector<Range>& code) const {
  constexpr LineRow initial{.file = 1, .line = 1};
  const unsigned first_special = operand_counts_.size() + 1;
  std::vector<LineSequence> sequences;
  std::vector<LineRow> rows;
  std::vector<RowCall> calls;
  LineRow row = initial;
  RowCall call;
  const auto end_sequence = [&] {
    if (!rows.empty() && find_range(code, rows.front().address) != nullptr) {
      if (!calls.empty()) calls.resize(rows.size(), call);
      if (!std::ranges::is_sorted(rows, {}, &LineRow::address)) {
        std::ranges::stable_sort(rows, {}, &LineRow::address);
        calls.clear();
      }
      sequences.push_back({{rows.front().address, row.address}, rows, calls});
    }
    rows.clear();
    calls.clear();
    call = {};
    row = initial;
  };

  for (Cursor program = program_; !program.done();) {
    const unsigned opcode = program.byte();
    if (opcode >= first_special) {
      row.address += (opcode - first_special) / line_range_ * instruction_size_;
      row.line += line_base_ + (opcode - first_special) % line_range_;
      rows.push_back(row);
      continue;
    }
    switch (opcode) {
      case 0: {
        Cursor extended = program.part(program.unsigned_leb());
        const unsigned operation = extended.done() ? 0 : extended.byte();
        if (operation == DW_LNE_end_sequence) end_sequence();
        if (operation == DW_LNE_set_address) row.address = extended.read<std::uint64_t>();
        if (operation == nvidia_inlined_call && !inlined_names_.empty()) {
          calls.resize(rows.size(), call);
          call = {extended.unsigned_leb(), string_at(inlined_names_, extended.unsigned_leb())};
          if (call.site > rows.size()) extended.fail();
        }
        break;
      }
      case DW_LNS_copy: rows.push_back(row); break;
      case DW_LNS_advance_pc: row.address += program.unsigned_leb() * instruction_size_; break;
      case DW_LNS_advance_line: row.line += static_cast<std::uint32_t>(program.signed_leb()); break;
      case DW_LNS_set_file: row.file = program.unsigned_leb(); break;
      case DW_LNS_const_add_pc: row.address += (255 - first_special) / line_range_ * instruction_size_; break;
      case DW_LNS_fixed_advance_pc: row.address += program.read<std::uint16_t>(); break;
      default:
        for (auto count = static_cast<unsigned>(operand_counts_[opcode - 1]); count > 0; --count)
          program.unsigned_leb();
    }
  }
  if (!rows.empty()) program_.fail();
  sort_by_begin(sequences);
  return sequences;
}

}  // namespace sonde::structure
