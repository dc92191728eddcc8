#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/cursor.hpp"
#include "structure/elf/elf_file.hpp"

namespace sonde::structure {

struct LineRow {
  std::uint64_t address = 0;
  std::uint32_t file = 0;
  std::uint32_t line = 0;
};

// `nvcc -lineinfo` says in the line table which call a row was inlined by.
struct RowCall {
  std::uint64_t site = 0;  // one more than the index of an earlier row; 0 if this one is not inlined
  std::string_view symbol;
};

// Rows for contiguous code, sorted. Of several with one address, the last describes the instruction.
struct LineSequence : Range {
  std::vector<LineRow> rows;
  std::vector<RowCall> calls;  // none, or one for each row
};

// One unit's part of .debug_line, of DWARF 2 to 5. Damage throws Error.
class LineTable {
 public:
  // Reads only the header. `directory` is where the unit was compiled.
  LineTable(const ElfFile& file, std::uint64_t offset, std::string_view directory);

  // Empty for a number that names no file.
  const std::string& path(std::uint64_t file);

  // Of a path that this table has given. Empty if it has none.
  std::string_view digest(const std::string& path) const;

  // Sorted. Those of functions that the linker dropped are left out, and those that it folded overlap.
  std::vector<LineSequence> sequences(const std::vector<Range>& code) const;

  std::uint64_t end_offset() const { return program_.address() + program_.remaining(); }

 private:
  struct PathEntry {
    std::string_view name;
    std::uint64_t directory = 0;
    std::string path;  // made when first asked for
    std::string_view digest;
  };

  std::vector<PathEntry> read_entries(Cursor& header, const ElfFile& file) const;
  std::uint64_t read_offset(Cursor& cursor) const;

  Cursor program_;
  bool has_long_offsets_ = false;
  std::uint8_t instruction_size_ = 1;
  std::int8_t line_base_ = 0;
  std::uint8_t line_range_ = 1;
  Bytes operand_counts_;
  Bytes inlined_names_;
  std::vector<PathEntry> directories_;
  std::vector<PathEntry> files_;
  std::unordered_map<std::string, std::string_view> digests_;
};

}  // namespace sonde::structure
