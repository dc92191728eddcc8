#include "driver/profile_options.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/text.hpp"

namespace sonde::driver {
namespace {

struct OwnOption {
  const char* name;
  const char* other_name;
  std::string ProfileOptions::* value;
  bool goes_to_remote_side;
};

constexpr OwnOption own_options[] = {
    {"-n", "-np", &ProfileOptions::ranks, true},
    {"--launcher", "", &ProfileOptions::launcher, true},
    {"-o", "--output", &ProfileOptions::measurements, true},
    {"--database", "", &ProfileOptions::database, false},
    {"--remote", "", &ProfileOptions::remote, false},
    {"--remote-setup", "", &ProfileOptions::remote_setup, false},
    {"--send-database", "", &ProfileOptions::send_marker, true},
};

bool run_option_takes_value(const std::string& name) {
  static const auto names =
      split(capture_command({tool_path("sonde-run"), "--options-with-values"}).text, '\n');
  return std::ranges::count(names, name) > 0;
}

void check(const ProfileOptions& options) {
  if (options.program.empty())
    throw Error("no program to run; write `sonde profile [OPTIONS] PROGRAM [ARGUMENTS]`");
  if (!options.ranks.empty() && parse_unsigned(options.ranks).value_or(0) == 0) {
    throw Error("-n takes a number of ranks above 0, not '" + options.ranks + "'");
  }
  if (!options.remote_setup.empty() && options.remote.empty())
    throw Error("--remote-setup needs --remote HOST");
}

}  // namespace

ProfileOptions parse_profile_options(const Arguments& words) {
  ProfileOptions options;
  auto word = words.begin();
  for (; word != words.end() && word->starts_with('-') && *word != "--"; ++word) {
    if (*word == "-h" || *word == "--help") return {.wants_help = true};
    const std::size_t equals = word->starts_with("--") ? word->find('=') : std::string::npos;
    const std::string name = word->substr(0, equals);
    const auto* own = std::ranges::find_if(own_options, [&](const OwnOption& option) {
      return name == option.name || name == option.other_name;
    });
    const bool is_own = own != std::end(own_options);
    if (!is_own) options.run_options.push_back(*word);
    const bool takes_next = equals == std::string::npos && (is_own || run_option_takes_value(name));
    if (takes_next && ++word == words.end()) throw Error(name + " needs a value");
    if (is_own) options.*own->value = takes_next ? *word : word->substr(equals + 1);
    if (is_own && (options.*own->value).empty()) throw Error(name + " needs a value, and got an empty one");
    if (!is_own && takes_next) options.run_options.push_back(*word);
  }
  options.program.assign(word != words.end() && *word == "--" ? word + 1 : word, words.end());
  check(options);
  return options;
}

Arguments remote_arguments(const ProfileOptions& options) {
  Arguments words = options.run_options;
  for (const OwnOption& option : own_options) {
    const std::string& value = options.*option.value;
    if (option.goes_to_remote_side && !value.empty()) words.insert(words.end(), {option.name, value});
  }
  words.emplace_back("--");
  words.insert(words.end(), options.program.begin(), options.program.end());
  return words;
}

std::string profile_usage() {
  return "Usage: sonde profile [OPTIONS] [--] PROGRAM [ARGUMENTS]\n\n"
         "Measures a program, builds its database and prints the report, which is also saved there as "
         "report.txt.\n"
         "The exit status is the program's. Every option of `sonde run` works here too.\n\n"
         "  -n RANKS                  start this many ranks, with mpirun unless --launcher is given\n"
         "  --launcher COMMAND        start the ranks with this, such as 'srun -p debug'\n"
         "  -e, --event EVENT[@RATE]  what to measure, repeatable (CPUTIME@5000)\n"
         "  -t, --trace               also record the timeline\n"
         "  -o, --output DIRECTORY    where measurements go (sonde-PROGRAM-measurements)\n"
         "  --database DIRECTORY      where the database goes (sonde-PROGRAM-database)\n"
         "  --env NAME=VALUE          set a variable for the program, repeatable\n"
         "  --remote HOST             run there through ssh, and bring the database back\n"
         "  --remote-setup COMMAND    run this there first, such as 'module load sonde; cd work'\n\n"
         "Example: sonde profile -n 4 -t ./app input\n";
}

}  // namespace sonde::driver
