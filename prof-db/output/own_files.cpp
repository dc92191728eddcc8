#include "prof-db/output/own_files.hpp"

#include <algorithm>
#include <set>

#include "common/error.hpp"
#include "common/mapped_file.hpp"
#include "prof-db/format/database.hpp"
#include "prof-db/format/timelines.hpp"
#include "prof-db/support/file_queries.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;

namespace {

bool is_plain_file(const fs::path& directory, const fs::path& name) {
  std::error_code error;
  return fs::is_regular_file(directory / name, error) &&
         fs::canonical(directory / name, error) == fs::canonical(directory, error) / name;
}

bool starts_with_sign(const fs::path& file, std::string_view sign) {
  constexpr std::size_t header_size = 256;
  try {
    return as_text(MappedFile(file).bytes()).substr(0, header_size).find(sign) != std::string_view::npos;
  } catch (const Error&) {
    return false;
  }
}

// The files that have no header. The database lists them, and sonde.db is written after them.
std::set<fs::path> unedited_texts(const fs::path& directory) {
  std::set<fs::path> names{"metrics/default.yaml"};
  try {
    const database::Database database(directory);
    for (std::size_t index = 0; index < database.file_count(); ++index) {
      const fs::path copy = database.copied_source(id_at<database::FileId>(index));
      if (!copy.empty()) names.insert(copy.lexically_relative(directory));
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a damaged database proves less, so more is kept
  }
  const std::uint64_t built_ns = modified_ns(directory / database::tables_file_name);
  std::erase_if(names, [&](const fs::path& name) { return modified_ns(directory / name) > built_ns; });
  // `sonde profile` gives its report the database's time.
  if (modified_ns(directory / "report.txt") == built_ns) names.insert("report.txt");
  return names;
}

}  // namespace

bool is_own_database(const fs::path& directory) {
  std::error_code error;
  const fs::path tables = directory / database::tables_file_name;
  return starts_with_sign(tables, "SONDE.DB") ||
         (fs::file_size(tables, error) == 0 &&
          starts_with_sign(directory / "meta.db", database::layout::magic));
}

std::vector<fs::path> own_files(const fs::path& directory) {
  if (!is_own_database(directory)) return {};
  std::vector<fs::path> names;
  const auto add_if_signed = [&](const fs::path& name, std::string_view sign) {
    std::error_code error;
    if (fs::file_size(directory / name, error) == 0 || starts_with_sign(directory / name, sign))
      names.push_back(name);
  };
  for (const char* part : {"meta.db", "profile.db", "cct.db", "trace.db"})
    add_if_signed(part, database::layout::magic);
  add_if_signed(database::timelines_file_name, database::timelines_magic);
  add_if_signed("experiment.xml", "<HPCToolkitExperiment");
  for (const fs::path& file : files_with_extension(directory, ".metric-db"))
    add_if_signed(file.filename(), "HPCPROF-metricdb");
  for (const fs::path& name : unedited_texts(directory)) names.push_back(name);
  names.emplace_back(database::tables_file_name);
  std::erase_if(names, [&](const fs::path& name) { return !is_plain_file(directory, name); });
  return names;
}

}  // namespace sonde::prof
