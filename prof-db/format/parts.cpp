#include "prof-db/format/parts.hpp"

#include <algorithm>
#include <cstdint>

#include "common/mapped_file.hpp"
#include "prof-db/format/layout.hpp"
#include "prof-db/format/run_tables.hpp"
#include "prof-db/format/timelines.hpp"

namespace sonde::database {
namespace {

using schema::run::PartRow;

// FNV-1a of the size and of both ends, so that opening stays quick. It is part of the format.
std::int64_t fingerprint(std::string_view content) {
  constexpr std::size_t end_size = 16 << 10;
  const std::size_t size = std::min(end_size, content.size());
  std::uint64_t hash = 0xcbf29ce484222325 ^ content.size();
  for (const std::string_view end : {content.substr(0, size), content.substr(content.size() - size)}) {
    for (const char byte : end) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return static_cast<std::int64_t>(hash);
}

}  // namespace

TableBuilder describe_parts(const std::filesystem::path& directory) {
  TableOf<PartRow> table;
  for (const std::string_view name : {layout::meta_file.name, layout::profile_file.name,
                                      layout::cct_file.name, layout::trace_file.name, timelines_file_name}) {
    if (!exists(directory / name)) continue;
    const MappedFile file(directory / name);
    table.add({name, fingerprint(as_text(file.bytes()))});
  }
  return table;
}

void check_part(const Tables& tables, std::string_view name, const CheckedFile& file) {
  const std::vector<PartRow> parts = rows_in<PartRow>(tables);
  if (parts.empty()) return;
  for (const PartRow& part : parts) {
    if (part.name == name && part.fingerprint == fingerprint(file.text(0, file.size()))) return;
  }
  file.fail("it was changed, or it and sonde.db belong to different databases");
}

}  // namespace sonde::database
