#include "prof-db/command/options.hpp"

#include <fmt/format.h>
#include <getopt.h>

#include <algorithm>
#include <cstring>

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/text.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;

namespace {

using Text = const std::string&;

unsigned parse_threads(Text text) {
  const auto count = parse_unsigned(text);
  if (!count || *count == 0 || *count > 4096)
    throw Error("-j needs a number of threads from 1 to 4096, not '" + text + "'");
  return *count;
}

std::uint64_t parse_memory(Text text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto number = parse_unsigned(text.substr(0, digits));
  const std::string unit = lower_case(text.substr(digits));
  unsigned shift = 10;
  for (const std::string letter : {"k", "m", "g", "t"}) {
    const bool matches = unit == letter || unit == letter + "b" || unit == letter + "ib";
    if (matches && number && *number > 0 && *number >> (63 - shift) == 0) return *number << shift;
    shift += 10;
  }
  throw Error("--memory needs a size with a unit, such as 512M or 2G, not '" + text + "'");
}

bool parse_yes_or_no(Text text) {
  if (text != "yes" && text != "no") throw Error("--metric-db needs yes or no, not '" + text + "'");
  return text == "yes";
}

void choose_statistics(Options& options, Text list) {
  Settings& settings = options.settings;
  for (const std::string& word : split(list, ',')) {
    if (word == "none") {
      settings.moments = settings.extrema = false;
      options.notes.emplace_back("-M none still keeps the sums, since every reader needs them");
    } else if (word == "normal" || word == "extrema" || word == "stats") {
      settings.moments |= word != "extrema";
      settings.extrema |= word != "normal";
    } else if (word != "sum" && word != "thread") {
      throw Error("-M needs sum, normal, extrema or stats, not '" + word + "'");
    }
  }
}

void add_structure_file(Options& options, Text file) {
  std::error_code error;
  if (!fs::exists(file, error)) throw system_error("cannot read " + file, error ? error.value() : ENOENT);
  options.settings.structure_files.emplace_back(file);
}

// hpcprof's `DIR/+` asks for a search below DIR.
void add_source_directory(Options& options, Text directory) {
  const bool is_recursive = directory.ends_with("/+") || directory.ends_with("/*");
  const fs::path top = directory.substr(0, directory.size() - (is_recursive ? 1 : 0));
  std::vector<fs::path> found{top};
  std::error_code error;
  if (!fs::is_directory(top, error)) throw Error("-I needs a directory, and " + top.string() + " is none");
  if (is_recursive) {
    for (const auto& entry :
         fs::recursive_directory_iterator(top, fs::directory_options::skip_permission_denied, error)) {
      if (entry.is_directory(error)) found.push_back(entry.path());
    }
  }
  std::sort(found.begin(), found.end());
  std::vector<fs::path>& all = options.settings.source_directories;
  all.insert(all.end(), found.begin(), found.end());
}

void set_output(Options& options, Text path) {
  if (path.empty()) throw Error("-o needs the name of a directory");
  options.settings.output = path;
}

struct Option {
  char letter;        // or 0
  const char* names;  // the long ones, separated by spaces; the help shows the first
  const char* value;  // null if it takes none
  const char* help;   // null to leave it out
  void (*apply)(Options&, Text);
};

constexpr Option table[] = {
    {'o', "output db", "DIR", "the database (default: the input's name, ending in -database)", set_output},
    {0, "force", nullptr, "replace the database if it exists",
     [](Options& o, Text) { o.settings.force = true; }},
    {'O', "", "DIR", "-o DIR with --force",
     [](Options& o, Text path) {
       set_output(o, path);
       o.settings.force = true;
     }},
    {0, "unique", nullptr, "if the database exists, add a random suffix to its name",
     [](Options& o, Text) { o.settings.unique = true; }},
    {'n', "title name", "TEXT", "the database's title (default: the program's name)",
     [](Options& o, Text title) { o.settings.title = title; }},
    {0, "all-runs", nullptr, "merge all runs in a directory (default: the newest)",
     [](Options& o, Text) { o.settings.all_runs = true; }},
    {0, "only-exe", "NAME", "keep only the processes of this program; repeatable",
     [](Options& o, Text name) { o.settings.only_programs.push_back(fs::path(name).filename()); }},
    {'S', "structure", "FILE", "take a binary's structure from this .hpcstruct file; repeatable",
     add_structure_file},
    {'R', "replace-prefix replace-path", "OLD=NEW",
     "binaries and sources under OLD are now under NEW; repeatable",
     [](Options& o, Text text) { o.settings.replacements.push_back(structure::parse_replacement(text)); }},
    {'I', "include", "DIR", "also look for sources here, or with DIR/+ anywhere below; repeatable",
     add_source_directory},
    {0, "foreign", nullptr, "the measurements are another machine's: use no binary or source of this one",
     [](Options& o, Text) { o.settings.foreign = true; }},
    {0, "ignore-structs", nullptr, "ignore the measurements' structs/",
     [](Options& o, Text) { o.settings.ignore_structs = true; }},
    {'M', "metric", "WHICH", "statistics for hpcviewer: sum (default), normal, extrema or stats",
     choose_statistics},
    {0, "metric-db", "yes|no", "also write the legacy experiment.xml and .metric-db files",
     [](Options& o, Text text) { o.settings.legacy = parse_yes_or_no(text); }},
    {0, "no-traces", nullptr, "write no trace.db", [](Options& o, Text) { o.settings.traces = false; }},
    {0, "no-source", nullptr, "copy no source files", [](Options& o, Text) { o.settings.sources = false; }},
    {'j', "jobs", "N", "threads (default: all the cores allowed)",
     [](Options& o, Text text) { o.settings.threads = parse_threads(text); }},
    {0, "memory", "SIZE", "the budget for values, in each process (default: 256M)",
     [](Options& o, Text text) { o.settings.memory = parse_memory(text); }},
    {0, "cache", "DIR", "cache structure here (default: $XDG_CACHE_HOME/sonde/structure)",
     [](Options& o, Text directory) {
       std::error_code ignored;
       fs::create_directories(directory, ignored);
       o.settings.structure_cache = directory;
     }},
    {0, "nocache", nullptr, "use no cache of structure",
     [](Options& o, Text) { o.settings.structure_cache.clear(); }},
    {'Q', "dry-run", nullptr, "read everything, and write nothing",
     [](Options& o, Text) { o.settings.dry_run = true; }},
    {'v', "verbose", nullptr, "show every warning, and the time of each step",
     [](Options& o, Text) { o.settings.verbosity = 1; }},
    {'q', "quiet", nullptr, "show errors only", [](Options& o, Text) { o.settings.verbosity = -1; }},
    {'V', "version", nullptr, "print the version", [](Options& o, Text) { o.action = Action::version; }},
    {'h', "help", nullptr, "print this help", [](Options& o, Text) { o.action = Action::help; }},
    // hpcprof's, for the sake of existing scripts.
    {'f', "format", "FORMAT", nullptr,
     [](Options&, Text format) {
       if (format != "metadb")
         throw Error("the only format is metadb, not '" + format + "'; --metric-db yes adds the legacy one");
     }},
    {0, "no-thread-local", nullptr, nullptr,
     [](Options& o, Text) {
       o.notes.emplace_back("--no-thread-local has no effect: each thread's values are always kept");
     }},
    {0, "dwarf-max-size", "SIZE", nullptr,
     [](Options& o, Text) {
       o.notes.emplace_back("--dwarf-max-size has no effect: only the sampled functions are read");
     }},
    // For Sonde's other commands.
    {0, "cached", nullptr, nullptr, [](Options& o, Text) { o.action = Action::cached; }},
    {0, "structures-only", nullptr, nullptr, [](Options& o, Text) { o.action = Action::structures_only; }},
};

std::vector<std::string> names_of(const Option& row) {
  return *row.names == 0 ? std::vector<std::string>() : split(row.names, ' ');
}

// The table as getopt_long wants it.
class Parser {
 public:
  Parser() {
    for (const Option& row : table) {
      if (row.letter != 0) letters_ += std::string(1, row.letter) + (row.value != nullptr ? ":" : "");
      for (const std::string& name : names_of(row)) {
        names_.push_back(name);
        rows_.push_back(&row);
      }
    }
    for (std::size_t index = 0; index < names_.size(); ++index) {
      const int argument = rows_[index]->value != nullptr ? required_argument : no_argument;
      long_options_.push_back(
          {names_[index].c_str(), argument, nullptr, first_long + static_cast<int>(index)});
    }
    long_options_.push_back({});
  }

  void parse(int count, char** arguments, Options& options) const {
    optind = 0;
    for (int code = 0;
         (code = getopt_long(count, arguments, letters_.c_str(), long_options_.data(), nullptr)) != -1;) {
      if (code == ':')
        throw Error(std::string(arguments[optind - 1]) + " needs a value; `sonde prof --help` says which");
      if (code == '?' && optopt >= first_long)
        throw Error("--" + names_[optopt - first_long] + " takes no value");
      if (code == '?')
        refuse(optopt != 0 ? fmt::format("-{}", static_cast<char>(optopt)) : arguments[optind - 1]);
      if (code == positional) {
        options.inputs.emplace_back(optarg);
      } else {
        row_for(code).apply(options, optarg != nullptr ? optarg : "");
      }
    }
    options.inputs.insert(options.inputs.end(), arguments + optind, arguments + count);
  }

 private:
  static constexpr int positional = 1;
  static constexpr int first_long = 256;

  const Option& row_for(int code) const {
    if (code >= first_long) return *rows_[code - first_long];
    return *std::find_if(std::begin(table), std::end(table),
                         [&](const Option& row) { return row.letter == code; });
  }

  [[noreturn]] void refuse(const std::string& word) const {
    const auto guess =
        word.starts_with("--") ? nearest(word.substr(2, word.find('=') - 2), names_) : std::nullopt;
    throw Error("unknown option '" + word + "'; " +
                (guess ? "did you mean '--" + *guess + "'?" : "`sonde prof --help` lists them"));
  }

  std::string letters_ = "-:";  // keep the order of the arguments, and leave the messages to us
  std::vector<std::string> names_;
  std::vector<const Option*> rows_;
  std::vector<option> long_options_;
};

}  // namespace

Options parse_options(int count, char** arguments) {
  Options options;
  options.settings.threads = 0;
  options.settings.structure_cache = cache_directory("structure");
  Parser().parse(count, arguments, options);
  if (options.action == Action::help || options.action == Action::version) return options;
  if (options.inputs.empty())
    throw Error("name the measurements, as in: sonde prof MEASUREMENTS -o DATABASE");
  if (options.action != Action::build && options.inputs.size() > 1) throw Error("name one input only");
  return options;
}

std::string help_text() {
  std::string text =
      "Usage: sonde prof MEASUREMENTS... [options]\n\n"
      "Builds a database in HPCToolkit's format from the measurements of `sonde run` or of hpcrun.\n"
      "Under mpirun or srun, the ranks share the work.\n\n";
  for (const Option& row : table) {
    if (row.help == nullptr) continue;
    const std::vector<std::string> names = names_of(row);
    std::string usage =
        row.letter != 0 ? fmt::format("-{}{}", row.letter, names.empty() ? "" : ", ") : "    ";
    if (!names.empty()) usage += "--" + names.front();
    if (row.value != nullptr) usage += fmt::format(" {}", row.value);
    text += fmt::format("  {:<30}{}\n", usage, row.help);
  }
  return text + "\nExample: sonde prof measurements -o db && sonde report db\n";
}

}  // namespace sonde::prof
