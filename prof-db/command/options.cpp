#include "prof-db/command/options.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "common/cache.hpp"
#include "common/error.hpp"
#include "common/options.hpp"
#include "common/process.hpp"
#include "common/text.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;

namespace {

using Text = Option::Value;

std::uint64_t parse_memory(Text text) {
  double number = 0;
  const char* rest = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  const std::string unit = lower_case(rest);
  for (const std::string letter : {"k", "m", "g", "t"}) {
    number *= 1024;
    const bool matches = unit == letter || unit == letter + "b" || unit == letter + "ib";
    if (matches && number >= 1 && number < 0x1p63) return static_cast<std::uint64_t>(number);
  }
  throw Error("--memory needs a size with a unit, such as 512M or 2G, not '" + text + "'");
}

void choose_statistics(Settings& settings, Text list) {
  for (const std::string& word : split(list, ',')) {
    if (word == "none") {
      settings.moments = settings.extrema = false;
    } else if (word == "normal" || word == "extrema" || word == "stats") {
      settings.moments |= word != "extrema";
      settings.extrema |= word != "normal";
    } else if (word != "sum" && word != "thread") {
      throw Error("-M needs sum, normal, extrema or stats, not '" + word + "'");
    }
  }
}

void add_structure_file(Settings& settings, Text file) {
  std::error_code error;
  if (!fs::exists(file, error)) throw system_error("cannot read " + file, error ? error.value() : ENOENT);
  settings.structure_files.emplace_back(file);
}

// hpcprof's `DIR/+` asks for a search below DIR.
void add_source_directory(Settings& settings, Text directory) {
  const bool is_recursive = directory.ends_with("/+") || directory.ends_with("/*");
  const fs::path top = directory.substr(0, directory.size() - (is_recursive ? 1 : 0));
  std::error_code error;
  if (!fs::is_directory(top, error)) throw Error("-I needs a directory, and " + top.string() + " is none");
  SourceSearch& search = settings.source_search;
  is_recursive ? search.add_tree(top) : search.add_directory(top);
}

void set_output(Settings& settings, Text path) {
  if (path.empty()) throw Error("-o needs the name of a directory");
  settings.output = path;
}

// What the settings do not tell.
struct Chosen {
  bool as_hpcprof = false;
  bool cache = false;
};

std::vector<Option> table(Options& options, Chosen& chosen) {
  Settings& settings = options.settings;
  return {
      {"-o --db --output", "DIR", "the database (default: the input's name, ending in -database)",
       [&](Text path) { set_output(settings, path); }},
      {"--force", "", "replace the database if it exists", set_to(settings.force)},
      {"-O", "DIR", "-o DIR with --force",
       [&](Text path) {
         set_output(settings, path);
         settings.force = true;
       }},
      {"--unique", "", "if the database exists, add a random suffix to its name", set_to(settings.unique),
       [&](Text) { return settings.force ? "--force replaces the database" : ""; }},
      {"-n --name --title", "TEXT", "the database's title (default: the program's name)",
       store_in(settings.title)},
      {"--all-runs", "", "merge all runs in a directory (default: the newest)", set_to(settings.all_runs)},
      {"--only-exe", "NAME", "keep only the processes of this program; repeatable",
       [&](Text name) { settings.only_programs.push_back(fs::path(name).filename()); }},
      {"-S --structure", "FILE", "take a binary's structure from this .hpcstruct file; repeatable",
       [&](Text file) { add_structure_file(settings, file); }},
      {"-R --replace-path --replace-prefix", "OLD=NEW",
       "binaries and sources under OLD are now under NEW; repeatable",
       [&](Text text) { settings.replacements.push_back(structure::parse_replacement(text)); }},
      {"-I --include", "DIR", "also look for sources here, or with DIR/+ anywhere below; repeatable",
       [&](Text directory) { add_source_directory(settings, directory); },
       [&](Text) { return settings.foreign ? "--foreign uses no source of this machine" : ""; }},
      {"--foreign", "", "the measurements are another machine's: use no binary or source of this one",
       set_to(settings.foreign)},
      {"--ignore-structs", "", "ignore the measurements' structs/", set_to(settings.ignore_structs)},
      {"-M --metric", "WHICH", "statistics for hpcviewer: sum (default), normal, extrema or stats",
       [&](Text list) { choose_statistics(settings, list); },
       [](Text list) {
         return list == "none" ? "the sums are always kept, since every reader needs them" : "";
       }},
      {"--metric-db", "yes|no", "also write the legacy experiment.xml and .metric-db files",
       [&](Text choice) { settings.legacy = choice == "yes"; }},
      {"--no-traces", "", "write no trace.db", set_to(settings.traces, false)},
      {"--no-source", "", "copy no source files", set_to(settings.sources, false)},
      {"-j --jobs", "N", "threads (default: all the cores allowed)",
       [&](Text count) { settings.threads = parse_thread_count(count); }},
      {"--memory", "SIZE", "the budget for values, in each process (default: 256M)",
       [&](Text size) { settings.memory = parse_memory(size); }},
      {"--cache", "DIR", "cache structure here (default: $XDG_CACHE_HOME/sonde/structure)",
       [&](Text directory) {
         settings.structure_cache = directory;
         chosen.cache = true;
       },
       [&](Text) { return settings.structure_cache.empty() ? "--nocache follows it" : ""; }},
      {"--nocache", "", "use no cache of structure", [&](Text) { settings.structure_cache.clear(); },
       [&](Text) { return settings.structure_cache.empty() ? "" : "--cache follows it"; }},
      {"-Q --dry-run", "", "read everything, and write nothing", set_to(settings.dry_run)},
      {"-v --verbose", "", "show every warning, and the time of each step",
       [&](Text) { settings.verbosity = 1; }},
      {"-q --quiet", "", "show errors only", [&](Text) { settings.verbosity = -1; }},
      // hpcprof's other options.
      {"-f --format", "FORMAT", "",
       [](Text format) {
         if (format != "metadb")
           throw Error("the only format is metadb, not '" + format +
                       "'; --metric-db yes adds the legacy one");
       }},
      idle_option("--no-thread-local", "", "each thread's values are always kept"),
      idle_option("--dwarf-max-size", "SIZE", "only the sampled functions are read"),
      // For Sonde's other commands.
      {"--as-hpcprof", "", "", [&](Text) { chosen.as_hpcprof = settings.unique = true; }},
      {"--cached", "", "", [&](Text) { options.action = Action::cached; }},
      {"--cached-sample", "N", "",
       [&](Text count) {
         options.action = Action::cached;
         settings.typical_ranks = std::min<std::uint64_t>(parse_unsigned(count).value_or(0), INT32_MAX);
       }},
      {"--structures-only", "", "", [&](Text) { options.action = Action::structures_only; }},
  };
}

}  // namespace

Options parse_options(int count, char** arguments) {
  Options options;
  options.settings.threads = 0;
  options.settings.structure_cache = cache_directory("structure");
  Chosen chosen;
  const Syntax syntax{
      .usage = "sonde prof MEASUREMENTS... [OPTIONS]",
      .purpose =
          "Builds a database in HPCToolkit's format from the measurements of `sonde run` or of "
          "hpcrun. Under mpirun or srun, the ranks share the work.",
      .examples = "sonde prof measurements -o db && sonde report db",
      .options = table(options, chosen)};
  const CommandLine line = read_command_line(syntax, Command(arguments + 1, arguments + count));
  if (line.is_question) return {.action = Action::answer, .answer = line.answer};
  options.notes = check_effects(line, chosen.as_hpcprof);
  std::error_code ignored;
  if (chosen.cache) fs::create_directories(options.settings.structure_cache, ignored);
  options.inputs.assign(line.operands.begin(), line.operands.end());
  if (options.inputs.empty())
    throw Error("name the measurements, as in: sonde prof MEASUREMENTS -o DATABASE");
  if (options.action != Action::build && options.inputs.size() > 1) throw Error("name one input only");
  return options;
}

}  // namespace sonde::prof
