#include "driver/profile_options.hpp"

#include "common/error.hpp"
#include "common/options.hpp"
#include "common/text.hpp"
#include "hpcrun-like/launcher/options.hpp"

namespace sonde::driver {
namespace {

// The table has those that stay on this machine first, then the others of its own, then those of `sonde run`.
constexpr std::size_t local_option_count = 3;

std::vector<Option> own_options(ProfileOptions& options) {
  return {
      {"--remote", "HOST", "run there through ssh, and bring the database back", store_in(options.remote)},
      {"--remote-setup", "COMMAND", "run this there first, such as 'module load sonde; cd work'",
       store_in(options.remote_setup),
       [&](Option::Value) { return options.remote.empty() ? "it needs --remote HOST" : ""; }},
      {"--database", "DIRECTORY", "where the database goes (beside the measurements, as NAME-database)",
       store_in(options.database)},
      {"-o --output", "DIRECTORY", "where measurements go (sonde-PROGRAM-measurements)",
       store_in(options.measurements)},
      {"-n -np", "RANKS", "start this many ranks, with mpirun unless --launcher is given",
       store_in(options.ranks)},
      {"--launcher", "COMMAND", "start the ranks with this, such as 'srun -p debug'",
       store_in(options.launcher)},
      {"--send-database", "MARKER", "", store_in(options.send_marker)},
  };
}

}  // namespace

ProfileOptions parse_profile_options(const Arguments& words) {
  ProfileOptions options;
  launcher::Options measuring;
  Syntax syntax{
      .usage = "sonde profile [OPTIONS] [--] PROGRAM [ARGUMENTS]",
      .purpose =
          "Measures a program, builds its database and prints the report, which is also saved there "
          "as report.txt. The exit status is the program's.",
      .examples = "sonde profile -n 4 -o before ./app input",
      .options = own_options(options),
      .ends_at_operand = true};
  const std::size_t own_option_count = syntax.options.size();
  for (Option& option : launcher::measuring_options(measuring)) syntax.options.push_back(std::move(option));

  const CommandLine line = read_command_line(syntax, words);
  if (line.is_question) return {.answer = line.answer};
  for (const GivenOption& given : line.options) {
    const std::size_t row = given.option - syntax.options.data();
    if (row < own_option_count && given.value.empty())
      throw Error(given.name + " needs a value, and got an empty one");
    if (row >= local_option_count) pass_on(given, options.remote_options);
    if (row >= own_option_count) pass_on(given, options.run_options);
  }
  check_effects(line);
  options.program = line.operands;
  if (options.program.empty()) throw Error("no program to run; write `" + syntax.usage + "`");
  if (!options.ranks.empty() && parse_unsigned(options.ranks).value_or(0) == 0)
    throw Error("-n takes a number of ranks above 0, not '" + options.ranks + "'");
  return options;
}

}  // namespace sonde::driver
