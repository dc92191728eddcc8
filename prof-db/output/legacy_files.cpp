// The legacy form of a finished database: experiment.xml, and a dense .metric-db file for each thread.
// It is shaped for hatchet 1.3.1 and the VS Code profile viewer; docs/hpctoolkit.md lists what they need.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>

#include "common/parallel.hpp"
#include "common/progress.hpp"
#include "prof-db/output/legacy_xml.hpp"
#include "prof-db/output/writers.hpp"

namespace sonde::prof {
namespace {

using database::ContextId;
using database::Database;
using database::ProfileId;
using database::Scope;

struct ThreadFile {
  std::size_t rank, thread;
  ProfileId profile;  // the summary stands for none
};

// hatchet needs every rank to have every thread, so both are renumbered densely and the gaps are filled with
// zeros.
std::vector<ThreadFile> rectangle_of(const Database& database) {
  std::map<std::uint32_t, std::array<std::vector<ProfileId>, 2>> ranks;
  std::array<std::size_t, 2> widths{1, 0};
  for (std::size_t index = 1; index < database.profile_count(); ++index) {
    const database::Profile profile = database.profile(id_at<ProfileId>(index));
    const std::size_t kind = profile.find(IdKind::gpu_stream) ? 1 : 0;
    std::vector<ProfileId>& members = ranks[profile.find(IdKind::rank).value_or(0)][kind];
    members.push_back(id_at<ProfileId>(index));
    widths[kind] = std::max(widths[kind], members.size());
  }
  if (ranks.empty()) ranks[0];
  const std::array<std::size_t, 2> first_numbers{0, std::max<std::size_t>(500, widths[0])};
  std::vector<ThreadFile> files;
  for (std::size_t rank = 0; const auto& [number, members] : ranks) {
    for (std::size_t kind = 0; kind < 2; ++kind) {
      for (std::size_t place = 0; place < widths[kind]; ++place)
        files.push_back({rank, first_numbers[kind] + place,
                         place < members[kind].size() ? members[kind][place] : ProfileId::summary});
    }
    ++rank;
  }
  return files;
}

void write_thread(const Database& database, const LegacyTree& tree, const std::vector<Columns>& columns,
                  const ThreadFile& thread) {
  // hatchet finds the rank by the dashes in the name.
  std::string program(database.title().substr(0, 100));
  std::replace_if(
      program.begin(), program.end(),
      [](unsigned char letter) { return letter > 127 || std::isalnum(letter) == 0; }, '_');
  SharedFile file(database.directory() / fmt::format("1.{}-{:06}-{:03}-00000000-0-0.metric-db", program,
                                                     thread.rank, thread.thread),
                  SharedFile::Mode::create);
  std::string header = "HPCPROF-metricdb__00.10b";
  append_record(header, __builtin_bswap32(tree.nodes.size()));
  append_record(header, __builtin_bswap32(2 * columns.size()));
  file.write_all(0, header);
  file.resize(header.size() + tree.nodes.size() * 2 * columns.size() * sizeof(double));
  if (thread.profile != ProfileId::summary) {
    std::vector<std::uint64_t> words;
    for (const double cell : cells_of(database, tree, columns, thread.profile))
      words.push_back(__builtin_bswap64(std::bit_cast<std::uint64_t>(cell)));
    file.write_all(header.size(), words);
  }
  file.close();
}

}  // namespace

void write_legacy(const Job& job) {
  job.team.together([&] {
    const Database database(job.database);
    const std::vector<Columns> columns = choose_columns(database);
    std::vector<bool> has_own_cost(database.contexts().size());
    database.for_each_value(ProfileId::summary, [&](ContextId context, database::InstanceId id, double) {
      if (index_of(id) % scope_count == index_of(Scope::point)) has_own_cost[index_of(context)] = true;
    });
    const LegacyTree tree(database, has_own_cost);
    if (job.team.leads()) write_experiment(database, tree, columns);

    const std::vector<ThreadFile> files = rectangle_of(database);
    Progress progress("writing .metric-db files", files.size(), job.log.shows_progress());
    parallel_for(files.size(), job.settings.threads, [&](std::size_t index, unsigned) {
      if (index % job.team.size() == job.team.member()) write_thread(database, tree, columns, files[index]);
      progress.advance();
    });
  });
}

}  // namespace sonde::prof
