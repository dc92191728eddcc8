// The legacy form of a finished database: experiment.xml, and a dense .metric-db file for each thread.
// It is shaped for hatchet 1.3.1 and the VS Code profile viewer; docs/hpctoolkit.md lists what they need.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>

#include "common/parallel.hpp"
#include "common/progress.hpp"
#include "prof-db/output/legacy_tree.hpp"
#include "prof-db/output/writers.hpp"

namespace sonde::prof {
namespace {

using database::Context;
using database::ContextId;
using database::Database;
using database::ProfileId;
using database::Scope;

struct Columns {
  const database::Metric* metric;
  std::string inclusive, exclusive;
};

// Only metrics with values get columns, since the files are dense.
std::vector<Columns> choose_columns(const Database& database) {
  std::vector<Columns> columns;
  for (const database::Metric& metric : database.metrics()) {
    const bool is_last_chance = columns.empty() && &metric == &database.metrics().back();
    if (database.summary_value(ContextId::root, *metric.sum(Scope::execution)) == 0 && !is_last_chance)
      continue;
    columns.push_back({&metric, std::string(metric.name) + " (I)", std::string(metric.name) + " (E)"});
  }
  // The viewer shows the columns `time (inc)` and `time`, which hatchet makes of CPUTIME's. REALTIME's own
  // names make it fail.
  const auto named = [&](std::string_view name) {
    return std::find_if(columns.begin(), columns.end(),
                        [&](const Columns& column) { return column.metric->name == name; });
  };
  if (const auto clock = named("REALTIME (sec)"); clock != columns.end()) {
    const bool is_only_clock = named("CPUTIME (sec)") == columns.end();
    clock->inclusive = is_only_clock ? "time (inc)" : "WALLCLOCK (sec) (I)";
    clock->exclusive = is_only_clock ? "time" : "WALLCLOCK (sec) (E)";
  }
  return columns;
}

// Rows of an inclusive and an exclusive cell for each metric. A scope's exclusive cost is that of its own
// statements only, which hatchet subtracts again, so that its `time` adds up to the total.
void add_up(const LegacyTree& tree, std::size_t width, std::vector<double>& cells) {
  for (std::size_t node = tree.nodes.size() - 1; node > 0; --node) {
    double* own = &cells[node * width];
    double* parent = &cells[tree.nodes[node].parent * width];
    for (std::size_t column = 0; column < width; column += 2) {
      parent[column] += own[column];
      if (tree.nodes[node].element != Element::statement) continue;
      own[column + 1] = own[column];
      parent[column + 1] += own[column];
    }
  }
}

std::vector<double> cells_of(const Database& database, const LegacyTree& tree,
                             const std::vector<Columns>& columns, ProfileId profile) {
  // The builder gives a sum the id of its instance, so this serves the summary too.
  std::map<database::InstanceId, std::size_t> places;
  for (std::size_t index = 0; index < columns.size(); ++index)
    places[*columns[index].metric->instance(Scope::point)] = 2 * index;
  const std::size_t width = 2 * columns.size();
  std::vector<double> cells(tree.nodes.size() * width);
  database.for_each_value(profile, [&](ContextId context, database::InstanceId id, double value) {
    if (const auto place = places.find(id); place != places.end())
      cells[tree.statements[index_of(context)] * width + place->second] = value;
  });
  if (width > 0) add_up(tree, width, cells);
  return cells;
}

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : to_ascii(text)) {
    if (std::string_view("<>&\"").find(letter) == std::string_view::npos) {
      result += letter;
    } else {
      result += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return result;
}

class XmlWriter {
 public:
  XmlWriter(const Database& database, const LegacyTree& tree, const std::vector<Columns>& columns)
      : database_(database), tree_(tree), columns_(columns) {}

  void write(const std::filesystem::path& path) {
    const std::string body = tree_text();
    const std::string title = escaped(database_.title());
    const std::string head = fmt::format(
        "<?xml version=\"1.0\"?>\n<HPCToolkitExperiment version=\"2.2\">\n<Header "
        "n=\"{0}\"><Info/></Header>\n"
        "<SecCallPathProfile i=\"0\" n=\"{0}\">\n<SecHeader>\n{1}<LoadModuleTable>\n{2}</LoadModuleTable>\n"
        "<FileTable>\n{3}</FileTable>\n<ProcedureTable>\n{4}</ProcedureTable>\n<Info/>\n</SecHeader>\n",
        title, metric_tables(), modules_.text, files_.text, procedures_.text);
    SharedFile file(path, SharedFile::Mode::create);
    file.write_all(0, head);
    file.write_all(head.size(), body);
    file.close();
  }

 private:
  struct Table {
    const char* tag;
    std::map<std::string, std::uint32_t> ids;
    std::string text;
  };

  std::uint32_t id_in(Table& table, const std::string& name, const char* more = "") {
    const auto [place, is_new] = table.ids.try_emplace(name, next_id_);
    if (is_new)
      table.text += fmt::format("<{} i=\"{}\" n=\"{}\"{}/>\n", table.tag, next_id_++, escaped(name), more);
    return place->second;
  }

  std::uint32_t file_id(const Context& context) {
    const database::SourceFile file = database_.file(context.file);
    // The viewer looks for a source by its name only, and never in the database.
    return id_in(files_, file.path.empty() ? "<unknown file>" : std::string(file.path));
  }

  std::uint32_t procedure_id(const LegacyNode& node, const Context& context) {
    constexpr std::array roots{"<partial call paths>", "<program root>", "<thread root>"};
    if (node.element == Element::inlined_site) return id_in(procedures_, "");
    if (node.element == Element::guard) return id_in(procedures_, "<inline>");
    if (context.kind == ContextKind::entry)
      return id_in(procedures_, roots.at(index_of(context.entry)), " f=\"1\"");
    if (context.kind == ContextKind::instruction) {
      const std::filesystem::path module = database_.module(context.module);
      return id_in(procedures_, fmt::format("{}+{:#x}", module.filename().string(), context.offset));
    }
    const std::string_view name = database_.name(context);
    return id_in(procedures_, name.empty() ? "<unknown procedure>" : std::string(name));
  }

  static const char* tag_of(Element element) {
    constexpr std::array tags{"SecCallPathProfileData", "PF", "C", "S", "L", "Pr", "Pr", "Pr"};
    return tags.at(index_of(element));
  }

  std::string attributes(std::uint32_t position) {
    const LegacyNode& node = tree_.nodes[position];
    if (node.element == Element::root) return {};
    const Context& context = database_.contexts()[node.context];
    const Context& place =
        node.element == Element::inlined_site ? database_.context(context.parent) : context;
    std::string text;
    if (node.element != Element::call && node.element != Element::statement) {
      text = fmt::format(" f=\"{}\"", file_id(place));
      const std::string_view module = database_.module(context.module);
      if (node.element != Element::loop) {
        const std::uint32_t module_id =
            id_in(modules_, module.empty() ? "<unknown module>" : std::string(module));
        text += fmt::format(R"( lm="{}" n="{}")", module_id, procedure_id(node, context));
      }
    }
    // `s` is the same wherever one piece of the source occurs.
    const auto key = std::tuple(node.element, context.kind, place.file, place.line, context.function,
                                context.module, context.offset);
    const auto [known, is_new] = static_ids_.try_emplace(key, next_id_);
    if (is_new) ++next_id_;
    return fmt::format(R"( i="{}" s="{}" l="{}"{})", position + 1, known->second, place.line, text);
  }

  // Here a function's exclusive cost includes its loops, as hpcviewer expects.
  std::vector<double> sums() const {
    std::vector<double> cells = cells_of(database_, tree_, columns_, ProfileId::summary);
    const std::size_t width = 2 * columns_.size();
    for (std::size_t node = 1; node < tree_.nodes.size(); ++node) {
      if (tree_.nodes[node].element != Element::frame && tree_.nodes[node].element != Element::inlined)
        continue;
      for (std::size_t index = 0; index < columns_.size(); ++index) {
        cells[node * width + 2 * index + 1] = database_.summary_value(
            id_at<ContextId>(tree_.nodes[node].context), *columns_[index].metric->sum(Scope::function));
      }
    }
    return cells;
  }

  std::string tree_text() {
    const std::vector<double> cells = sums();
    const std::size_t width = 2 * columns_.size();
    std::string text;
    std::vector<std::uint32_t> open;
    const auto close_last = [&] {
      text += fmt::format("</{}>\n", tag_of(tree_.nodes[open.back()].element));
      open.pop_back();
    };
    for (std::uint32_t node = 0; node < tree_.nodes.size(); ++node) {
      while (node > 0 && open.back() != tree_.nodes[node].parent) close_last();
      open.push_back(node);
      text += fmt::format("<{}{}>", tag_of(tree_.nodes[node].element), attributes(node));
      for (std::size_t column = 0; column < width; ++column) {
        if (const double value = cells[node * width + column]; value != 0)
          text += fmt::format(R"(<M n="{}" v="{}"/>)", width + column, value);
      }
      text += '\n';
    }
    while (!open.empty()) close_last();
    return text + "</SecCallPathProfile>\n</HPCToolkitExperiment>\n";
  }

  std::string metric_tables() const {
    const std::size_t width = 2 * columns_.size();
    std::string sums, threads;
    for (std::size_t column = 0; column < width; ++column) {
      const Columns& pair = columns_[column / 2];
      const bool is_inclusive = column % 2 == 0;
      const char* type = is_inclusive ? "inclusive" : "exclusive";
      sums += fmt::format(
          R"x(<Metric i="{0}" n="{1}:Sum ({2})" v="derived-incr" t="{3}" partner="{4}" show="1" show-percent="1">)x"
          R"x(<MetricFormula t="combine" frm="sum(${0}, ${0})"/><MetricFormula t="finalize" frm="${0}"/>)x"
          "<Info><NV n=\"units\" v=\"events\"/></Info></Metric>\n",
          width + column, escaped(pair.metric->name), is_inclusive ? 'I' : 'E', type, width + (column ^ 1));
      threads += fmt::format(
          R"(<MetricDB i="{0}" n="{1}" t="{2}" partner="{3}" db-glob="*.metric-db" db-id="{0}" db-num-metrics="{4}")"
          " db-header-sz=\"24\"/>\n",
          column, escaped(is_inclusive ? pair.inclusive : pair.exclusive), type, column ^ 1, width);
    }
    return "<MetricTable>\n" + sums + "</MetricTable>\n<MetricDBTable>\n" + threads + "</MetricDBTable>\n";
  }

  const Database& database_;
  const LegacyTree& tree_;
  const std::vector<Columns>& columns_;
  Table modules_{"LoadModule"}, files_{"File"}, procedures_{"Procedure"};
  std::map<std::tuple<Element, ContextKind, database::FileId, std::uint32_t, database::FunctionId,
                      database::ModuleId, std::uint64_t>,
           std::uint32_t>
      static_ids_;
  std::uint32_t next_id_ = 2;
};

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
    if (job.team.leads()) XmlWriter(database, tree, columns).write(job.database / "experiment.xml");

    const std::vector<ThreadFile> files = rectangle_of(database);
    Progress progress("writing .metric-db files", files.size(), job.log.shows_progress());
    parallel_for(files.size(), job.settings.threads, [&](std::size_t index, unsigned) {
      if (index % job.team.size() == job.team.member()) write_thread(database, tree, columns, files[index]);
      progress.advance();
    });
  });
}

}  // namespace sonde::prof
