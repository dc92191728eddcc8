// Command lines. A command has one table, which gives its parser, help, manual page and completion.
//
// Boost.Program_options is not used: `sonde` starts on every rank, and would start later with
// it. It also lacks names such as hpcrun's `-ds`, and an end of the options at the program's name.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sonde {

struct Option {
  using Value = const std::string&;
  using Take = std::function<void(Value)>;
  using WhyIdle = std::function<std::string(Value)>;

  std::string_view names;  // with spaces between them; the help shows the first and the last
  // Its name in the help, and empty for a switch. `a|b` allows only these, and `[N]` a number or nothing.
  std::string_view value;
  std::string help;  // empty if it is not listed
  Take take;
  WhyIdle why_idle;  // why it would have no effect, given all the others; empty if it has one
  std::function<std::vector<std::string>()> completions;  // of its value
};

Option::Take set_to(bool& target, bool value = true);
Option::Take store_in(std::string& target);
Option::Take add_to(std::vector<std::string>& target);

// Another tool's option, which never has an effect here.
Option idle_option(std::string_view names, std::string_view value, const char* why);

// A line of the help, such as a view and what it shows.
struct HelpEntry {
  std::string term;
  std::string meaning;
};

struct Syntax {
  std::string usage;  // "sonde struct [OPTIONS] BINARY"
  std::string_view purpose;
  std::string_view examples;     // one a line
  std::vector<Option> options;   // --help and --version come by themselves
  bool ends_at_operand = false;  // all from there on is another command's
  std::string_view list_title;
  std::vector<HelpEntry> list;
  std::vector<std::string> operand_completions;
  std::string version_details;
};

struct GivenOption {
  const Option* option;  // in the Syntax
  std::string name;      // as it was written
  std::string value;
};

struct CommandLine {
  std::vector<GivenOption> options;
  std::vector<std::string> operands;
  bool is_question = false;  // such as --help: the command prints `answer` and does nothing else
  std::string answer;
};

// Has each option take its value, in order. Throws Error.
CommandLine read_command_line(const Syntax& syntax, std::span<const std::string> words);

// Throws Error for an option that would have no effect. A stand-in for one of HPCToolkit's commands gets a
// note on each instead, since it is there to run old scripts.
std::vector<std::string> check_effects(const CommandLine& line, bool is_stand_in = false);

// Adds the option to the words of another command line.
void pass_on(const GivenOption& given, std::vector<std::string>& words);

// The value of -j.
unsigned parse_thread_count(const std::string& text);

}  // namespace sonde
