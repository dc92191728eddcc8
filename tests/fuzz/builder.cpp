// Whatever the readers let through, the builder must turn into a database that opens and adds up.
#include "prof-db/builder.hpp"

#include <cmath>

#include "common/files.hpp"
#include "hpcrun-like/format/writer.hpp"
#include "prof-db/format/database.hpp"
#include "prof-db/input/readers.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/prof-db/profiles.hpp"
#include "tests/support/paths.hpp"

namespace sonde::fuzz {
namespace {

void check(const database::Database& database) {
  for (const database::Metric& metric : database.metrics()) {
    const double summed =
        database.summary_value(database::ContextId::root, *metric.sum(database::Scope::execution));
    require(std::isfinite(summed), "a total is a number");
    require(
        summed ==
            database.statistics(database::ContextId::root, *metric.instance(database::Scope::execution)).sum,
        "the summary is the sum of the threads");
  }
}

}  // namespace

std::vector<std::string> seeds() {
  const testing::HpcrunFile file = testing::example_hpcrun_file();
  return {joined(
      {measurement::serialise(testing::random_process(0, 1, 8)), file.profile_bytes(), file.trace_bytes()})};
}

void test_one(Bytes input) {
  static const testing::ScratchDirectory scratch;
  constexpr std::array names{"sonde/rank-0/a.sonde", "hpcrun/a.hpcrun", "hpcrun/a.hpctrace"};
  for (std::size_t index = 0; const Bytes part : parts_of(input, names.size())) {
    const std::filesystem::path file = scratch / names.at(index++);
    create_directories(file.parent_path());
    write_file(file, as_text(part));
  }
  prof::Inputs inputs;
  for (const char* name : {"sonde", "hpcrun"})
    inputs.push_back(prof::open_input(scratch / name, prof::Accept::measurements));
  // As `foreign`, the builder opens none of the paths that the input names outside its directory.
  const prof::Settings settings{.output = scratch / "database",
                                .force = true,
                                .foreign = true,
                                .moments = true,
                                .extrema = true,
                                .legacy = true,
                                .memory = 2000,
                                .verbosity = -1};
  prof::Team alone;
  prof::build_database(inputs, settings, alone);
  try {
    check(database::Database(settings.output));
  } catch (const Error& error) {
    require(false, error.what());
  }
}

}  // namespace sonde::fuzz
