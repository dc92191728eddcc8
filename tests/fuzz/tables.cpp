// The input is a database's sonde.db and timeline.db, and every view reads them. Its first byte chooses the
// rest of the database.
#include "common/files.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/fuzz/small_job.hpp"
#include "tests/support/paths.hpp"

namespace sonde::fuzz {
namespace {

using Fault = testing::LargeJob::Fault;

constexpr std::pair<Fault, bool> kinds[] = {
    {Fault::slow, false}, {Fault::crossed, false}, {Fault::crowded, true}, {Fault::killed, true}};

std::filesystem::path database_of(std::size_t kind) {
  static const testing::ScratchDirectory scratch;
  std::filesystem::path database = scratch / ("database-" + std::to_string(kind));
  if (exists(database)) return database;
  const auto [fault, as_sample] = kinds[kind];
  for (std::uint32_t rank = 0; rank < job_ranks; ++rank)
    save_rank(scratch / "job", rank, rank_file(rank, fault));
  build_job(scratch / "job", database, as_sample);
  return database;
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> all;
  all.reserve(std::size(kinds));
  for (std::size_t kind = 0; kind < std::size(kinds); ++kind) {
    const std::filesystem::path database = database_of(kind);
    all.push_back(static_cast<char>(kind) +
                  joined({read_file(database / "sonde.db"), read_file(database / "timeline.db")}));
  }
  return all;
}

void test_one(Bytes input) {
  if (input.empty()) return;
  const std::filesystem::path database =
      database_of(std::to_integer<std::size_t>(input.front()) % std::size(kinds));
  const std::vector<Bytes> parts = parts_of(input.subspan(1), 2);
  write_file(database / "sonde.db", as_text(parts[0]));
  write_file(database / "timeline.db", as_text(parts[1]));
  write_views(database);
}

}  // namespace sonde::fuzz
