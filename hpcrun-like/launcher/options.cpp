#include "hpcrun-like/launcher/options.hpp"

#include <algorithm>
#include <cstdlib>

#include "common/error.hpp"
#include "common/text.hpp"
#include "hpcrun-like/launcher/hpcrun.hpp"

namespace sonde::launcher {
namespace {

using Value = const std::string&;

// Boost's parser would double the start-up time on every rank, and has no `-ds`.
struct Option {
  const char* names;                             // separated by spaces
  const char* value;                             // its name in the help; null for a switch
  const char* help;                              // null if it is not listed
  void (*apply)(Options& options, Value value);  // null if it has no meaning here
};

std::string one_of(const std::string& choices, Value value, const std::string& option) {
  const std::vector<std::string> all = split(choices, '|');
  if (std::ranges::count(all, value) == 0)
    throw Error(option + " takes " + choices + ", not '" + value + "'");
  return value;
}

double parse_share(Value value, const std::string& option) {
  char* end = nullptr;
  double share = std::strtod(value.c_str(), &end);
  if (*end == '/') share /= std::strtod(end + 1, &end);
  if (*end != 0 || !(share > 0 && share <= 1))
    throw Error(option + " takes a share above 0 and up to 1, such as 0.1 or 1/10, not '" + value + "'");
  return share;
}

void set_fraction(Options& options, Value value) {
  options.process_fraction = parse_share(value, "--process-fraction");
}

void set_memleak_probability(Options& options, Value value) {
  options.every_allocation = parse_share(value, "--memleak-prob") == 1;
  if (!options.every_allocation) {
    options.notes.push_back("allocations are sampled by their bytes, not with the chance " + value +
                            ", and totals are scaled up; -e MEMORY@BYTES sets the rate");
  }
}

void set_local_ranks(Options& options, Value value) {
  options.local_ranks.emplace();
  for (const std::string& word : split(value, ',')) {
    const auto rank = parse_unsigned(word);
    if (!rank) throw Error("--only-local-ranks takes numbers such as 0,4, not '" + value + "'");
    options.local_ranks->push_back(*rank);
  }
}

void add_variable(Options& options, Value value) {
  if (value.find('=') == std::string::npos || value.starts_with('=')) {
    throw Error("--env takes NAME=VALUE, not '" + value + "'");
  }
  options.environment.push_back(value);
}

void set_output(Options& options, Value value) {
  if (value.empty()) throw Error("--output needs a directory, and got an empty name");
  options.output = value;
}

void ignore(Options& options, const std::string& option) {
  options.notes.push_back("hpcrun's option " + option + " has no meaning here, and is ignored");
}

void set_attribution(Options& options, Value value) {
  if (value == "python") {
    options.python = true;
  } else {
    ignore(options, "-a " + value);
  }
}

constexpr Option all_options[] = {
    {"-e --event", "EVENT[@RATE]", "what to measure, repeatable (CPUTIME@5000); RATE is a period, or fHZ",
     [](Options& options, Value value) { options.events.push_back(value); }},
    {"-c --count", "RATE", "the rate of counters that are given none (f300)",
     [](Options& options, Value value) { options.counter_rate = value; }},
    {"-o --output", "DIRECTORY", "where measurements go (sonde-PROGRAM-measurements)", set_output},
    {"-t --trace", nullptr, "also record the time of each sample, for the timeline",
     [](Options& options, Value) { options.trace = true; }},
    {"-tt --ttrace", nullptr, nullptr, [](Options& options, Value) { options.trace = true; }},
    {"-ds --delay-sampling", nullptr, "measure nothing until the program calls sonde_start()",
     [](Options& options, Value) { options.delay = true; }},
    {"-f -fp --process-fraction", "SHARE", "measure only this share of the ranks, evenly spread",
     set_fraction},
    {"-olr --only-local-ranks", "LIST", "measure only these ranks of each node", set_local_ranks},
    {"-r --retain-recursion", nullptr, "keep every level of a direct recursion",
     [](Options& options, Value) { options.keep_recursion = true; }},
    {"-m --merge-threads", "0|1", "let a thread go on in the profile of a finished one (1)",
     [](Options& options, Value value) {
       options.separate_threads = one_of("0|1", value, "--merge-threads") == "0";
     }},
    {"--no-children", nullptr, "do not measure the processes that the program starts",
     [](Options& options, Value) { options.children = false; }},
    {"--no-python", nullptr, "show the interpreter's own frames in place of Python's",
     [](Options& options, Value) { options.python = false; }},
    {"-a --attribution", "NAME", nullptr, set_attribution},
    {"--env", "NAME=VALUE", "set a variable for the program, repeatable", add_variable},
    {"--unwinder", "NAME", "fast, libunwind, or verify to compare the two (fast)",
     [](Options& options, Value value) {
       options.unwinder = one_of("fast|libunwind|verify", value, "--unwinder");
     }},
    {"--writer", "NAME", "mapped, thread, or auto to choose by the file system (auto)",
     [](Options& options, Value value) { options.writer = one_of("auto|mapped|thread", value, "--writer"); }},
    {"--check", nullptr, "check the options and the program, and run nothing",
     [](Options& options, Value) { options.request = Request::check; }},
    {"-L -l --list-events", nullptr, "list what can be measured here",
     [](Options& options, Value) { options.request = Request::list_events; }},
    {"-h --help", nullptr, "print this", [](Options& options, Value) { options.request = Request::help; }},
    {"-V --version", nullptr, nullptr, [](Options& options, Value) { options.request = Request::version; }},
    {"--options-with-values", nullptr, nullptr,
     [](Options& options, Value) { options.request = Request::list_options_with_values; }},
    {"-mp --memleak-prob", "SHARE", nullptr, set_memleak_probability},
    {"--as-hpcrun", nullptr, nullptr, [](Options& options, Value) { options.as_hpcrun = true; }},
    // hpcrun's other options, with a value and without.
    {"-ms --memsize -lm --low-memsize -ck --control-knob -dd --dynamic-debug --rocprofiler-path -js", "VALUE",
     nullptr, nullptr},
    {"-nu --no-unwind --omp-serial-only --disable-auditor --enable-auditor --disable-auditor-got-rewriting "
     "-d --debug -md --monitor-debug -ad --audit-debug --namespace-single --namespace-multiple "
     "--disable-gprof",
     nullptr, nullptr, nullptr},
};

const Option& find_option(const std::string& name) {
  for (const Option& option : all_options) {
    if (std::ranges::count(split(option.names, ' '), name) > 0) return option;
  }
  std::vector<std::string> listed;
  for (const Option& option : all_options) {
    if (option.help != nullptr) listed.push_back(split(option.names, ' ').back());
  }
  const auto guess = nearest(name, listed);
  throw Error("unknown option '" + name + "'; " +
              (guess ? "did you mean '" + *guess + "'?" : "`sonde run --help` lists the options"));
}

// Returns the number of words that it took.
std::size_t take_option(Options& options, std::span<const std::string> words) {
  const std::size_t equals = words[0].starts_with("--") ? words[0].find('=') : std::string::npos;
  const std::string name = words[0].substr(0, equals);
  const Option& option = find_option(name);
  const bool is_joined = equals != std::string::npos;
  const bool takes_next = option.value != nullptr && !is_joined;
  if (is_joined && option.value == nullptr) throw Error(name + " takes no value");
  if (takes_next && words.size() < 2) throw Error(name + " needs a value: " + option.value);
  if (option.apply != nullptr) {
    option.apply(options, takes_next ? words[1] : is_joined ? words[0].substr(equals + 1) : "");
  } else {
    ignore(options, name);
  }
  return takes_next ? 2 : 1;
}

}  // namespace

Options parse_options(std::span<const std::string> words) {
  Options options;
  while (!words.empty()) {
    if (words[0] == "--") {
      options.command.assign(words.begin() + 1, words.end());
      break;
    }
    if (words[0].starts_with('-')) {
      words = words.subspan(take_option(options, words));
    } else if (options.as_hpcrun && is_bare_event(words)) {
      options.events.push_back(words[0]);
      words = words.subspan(1);
    } else {
      options.command.assign(words.begin(), words.end());
      break;
    }
  }
  if (options.as_hpcrun) follow_hpcrun(options);
  return options;
}

std::string usage() {
  constexpr std::size_t help_column = 36;
  std::string text =
      "Usage: sonde run [OPTIONS] [--] PROGRAM [ARGUMENTS]\n\n"
      "Runs a program and samples it. Under a launcher, each rank gets a directory of its own.\n\n";
  for (const Option& option : all_options) {
    if (option.help == nullptr) continue;
    const std::vector<std::string> names = split(option.names, ' ');
    std::string line = "  " + (names.size() > 1 ? names.front() + ", " : "") + names.back();
    if (option.value != nullptr) line.append(" ").append(option.value);
    line.resize(std::max(line.size() + 2, help_column), ' ');
    text += line + option.help + "\n";
  }
  return text + "\nExample: mpirun -n 4 sonde run -e REALTIME@f500 -t -o m ./app input\n";
}

std::string options_with_values() {
  std::string text;
  for (const Option& option : all_options) {
    if (option.value != nullptr) text.append(option.names).append(" ");
  }
  std::ranges::replace(text, ' ', '\n');
  return text;
}

}  // namespace sonde::launcher
