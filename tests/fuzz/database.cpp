#include "prof-db/format/database.hpp"

#include <algorithm>

#include "common/files.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/support/paths.hpp"

namespace sonde::fuzz {
namespace {

using namespace database;

// Touches every byte, so that the sanitizer sees a view that leaves its file.
void read(std::string_view text) {
  require(std::count(text.begin(), text.end(), 'x') <= std::ssize(text), "text can be read");
}

void read_tree(const Database& database) {
  read(database.title());
  read(database.description());
  for (std::size_t position = 0; const Context& context : database.contexts()) {
    require(position == 0 || index_of(context.parent) < position, "a parent comes first");
    require(index_of(context.end) > position++ && index_of(context.end) <= database.contexts().size(),
            "descendants follow");
    read(database.name(context));
    read(database.function(context.function).name);
    read(database.file(context.file).path);
    read(database.module(context.module));
    database.copied_source(context.file);
  }
}

void read_values(const Database& database) {
  const auto last = id_at<ContextId>(database.contexts().size() - 1);
  for (const Metric& metric : database.metrics().first(std::min<std::size_t>(database.metrics().size(), 4))) {
    read(metric.name);
    if (const auto sum = metric.sum(Scope::execution)) database.summary_values(*sum);
    const auto instance = metric.instance(Scope::execution);
    if (!instance) continue;
    database.value(ProfileId{1}, last, *instance);
    for (const ContextId context : {ContextId::root, last}) database.statistics(context, *instance);
  }
  for (std::size_t index = 0; index < std::min<std::size_t>(database.profile_count(), 8); ++index) {
    const auto profile = id_at<ProfileId>(index);
    database.profile(profile);
    database.for_each_value(profile, [&](ContextId context, InstanceId, double) {
      require(context <= last, "a value has a context");
    });
    const Trace trace = database.trace(profile);
    trace.count_until(database.trace_end_ns());
    for (std::size_t point = 0; point < trace.size(); ++point)
      require(trace[point].context <= last, "a point has a context");
  }
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> files;
  for (const char* name : {"meta.db", "profile.db", "cct.db", "trace.db", "sonde.db"})
    files.push_back(read_file(testing::source_path("tests/prof-db/data/format-1") / name));
  return {joined(files)};
}

void test_one(Bytes input) {
  const std::vector<Bytes> parts = parts_of(input, 5);
  const Database database({parts[0], parts[1], parts[2], parts[3], parts[4]});
  for (const Table& table : database.tables().all()) {
    for (const Column& column : table.columns) {
      for (std::size_t row = 0; row < table.rows; ++row) {
        read(column.text(row));
        column.real(row);
      }
    }
  }
  read_tree(database);
  read_values(database);
}

}  // namespace sonde::fuzz
