#include "structure/options.hpp"

#include <getopt.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "common/environment.hpp"
#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/text.hpp"

namespace sonde::structure {
namespace {

constexpr const char* help = R"(Usage: sonde struct [OPTIONS] BINARY|MEASUREMENTS

Recovers functions, loops, inlined calls and source lines, and writes them as HPCToolkit's .hpcstruct XML.
For a binary it does every function and writes NAME.hpcstruct. For a directory of measurements it does the
sampled functions and writes MEASUREMENTS/structs/. `sonde prof` does the latter by itself, so this step is
needed only to build the database where the binaries are not.

  -o, --output FILE           where to write a binary's structure; - for standard output
  -j, --jobs N                how many threads to use (default: all cores)
  -R, --replace-path OLD=NEW  binaries and sources that were under OLD are now under NEW; may be repeated
  -c, --cache DIRECTORY       where to keep results for next time (default: ~/.cache/sonde/structure)
      --nocache               neither read nor write the cache
  -v, --verbose               say what was found
  -V, --version
  -h, --help

hpcstruct's other options are accepted, each with a note that it has no effect.

Example: sonde struct ./app && sonde prof -S app.hpcstruct measurements
)";

struct Flag {
  const char* name;
  char letter;  // 0 if it has none
  int argument;
  const char* no_effect = nullptr;  // why not
};

constexpr const char* one_pool = "-j sets the number of threads for all of the work";
constexpr const char* for_developers = "it is for debugging hpcstruct";

constexpr std::array flags{
    Flag{"output", 'o', required_argument},
    Flag{"jobs", 'j', required_argument},
    Flag{"replace-path", 'R', required_argument},
    Flag{"cache", 'c', required_argument},
    Flag{"nocache", 0, no_argument},
    Flag{"verbose", 'v', optional_argument},
    Flag{"version", 'V', no_argument},
    Flag{"help", 'h', no_argument},
    Flag{"include", 'I', required_argument, "sources are found by their recorded paths, which -R changes"},
    Flag{"psize", 0, required_argument, "small and large binaries are treated alike"},
    Flag{"stack", 's', required_argument, "the default stack is enough"},
    Flag{"cpu", 0, required_argument, "whatever was sampled is analysed"},
    Flag{"gpu", 0, required_argument, "whatever was sampled is analysed"},
    Flag{"gpucfg", 0, required_argument, "GPU code gets functions and lines, but no loops"},
    Flag{"jobs-struct", 0, required_argument, one_pool},
    Flag{"jobs-parse", 0, required_argument, one_pool},
    Flag{"jobs-symtab", 0, required_argument, one_pool},
    Flag{"pretty-print", 0, no_argument, "the XML always has one element a line"},
    Flag{"time", 0, no_argument, for_developers},
    Flag{"show-gaps", 0, no_argument, for_developers},
    Flag{"debug", 0, optional_argument, for_developers},
    Flag{"debug-proc", 0, required_argument, for_developers},
    Flag{"meas_dir", 'M', required_argument, "only hpcstruct's own helpers need it"},
};

constexpr int first_long_code = 256;

int code_of(const Flag& flag) {
  return flag.letter != 0 ? flag.letter : first_long_code + static_cast<int>(&flag - flags.data());
}

const Flag* find_flag(int code) {
  const auto* flag = std::ranges::find_if(flags, [&](const Flag& other) { return code_of(other) == code; });
  return flag != flags.end() ? flag : nullptr;
}

[[noreturn]] void refuse(const std::string& word, bool lacks_value) {
  if (const Flag* flag = find_flag(optopt))
    throw Error(std::string("--") + flag->name + (lacks_value ? " needs a value" : " takes no value"));
  const std::string given =
      optopt != 0 ? std::string{'-', static_cast<char>(optopt)} : word.substr(0, word.find('='));
  std::vector<std::string> names;
  names.reserve(flags.size());
  for (const Flag& flag : flags) names.push_back(std::string("--") + flag.name);
  const auto guess = nearest(given, names);
  throw Error("unknown option " + given + "; " +
              (guess ? "did you mean " + *guess + "?" : "`sonde struct --help` lists the options"));
}

void apply(std::string_view name, const std::string& value, Options& options) {
  if (name == "output") options.output = value;
  if (name == "replace-path") options.replacements.push_back(parse_replacement(value));
  if (name == "cache" || name == "nocache") options.cache = value;
  if (name == "verbose") options.verbose = value != "0";
  if (name != "jobs") return;
  constexpr std::uint64_t most_jobs = 4096;
  const auto jobs = parse_unsigned(value);
  if (!jobs || *jobs == 0 || *jobs > most_jobs)
    throw Error("-j needs a number from 1 to 4096, not '" + value + "'");
  options.jobs = *jobs;
}

}  // namespace

std::optional<Options> parse_options(int count, char** arguments) {
  std::string letters = ":";
  std::vector<option> table;
  for (const Flag& flag : flags) {
    table.push_back({flag.name, flag.argument, nullptr, code_of(flag)});
    if (flag.letter != 0) letters += flag.letter + std::string(flag.argument, ':');
  }
  table.emplace_back();

  Options options;
  if (const std::string cache = variable("HPCTOOLKIT_HPCSTRUCT_CACHE"); !cache.empty()) options.cache = cache;
  for (int code = 0; (code = getopt_long(count, arguments, letters.c_str(), table.data(), nullptr)) != -1;) {
    const Flag* flag = find_flag(code);
    if (flag == nullptr) refuse(arguments[optind - 1], code == ':');
    if (code == 'h' || code == 'V') {
      std::fputs(code == 'h' ? help : ("sonde " + std::string(version()) + "\n").c_str(), stdout);
      return std::nullopt;
    }
    // hpcstruct lets the level stand apart, as in `-v 2`.
    const char* value = optarg;
    if (flag->argument == optional_argument && value == nullptr && optind < count &&
        parse_unsigned(arguments[optind]))
      value = arguments[optind++];
    if (flag->no_effect != nullptr)
      inform(std::string("note: --") + flag->name + " has no effect: " + flag->no_effect);
    apply(flag->name, value != nullptr ? value : "", options);
  }
  if (count - optind != 1)
    throw Error("name one binary or one directory of measurements, as in: sonde struct ./app");
  options.input = arguments[optind];
  return options;
}

}  // namespace sonde::structure
