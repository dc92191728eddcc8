#include "driver/commands.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/help.hpp"
#include "common/installation.hpp"
#include "common/process.hpp"
#include "common/text.hpp"
#include "driver/profile.hpp"
#include "hpcrun-like/launcher/launch.hpp"

namespace sonde::driver {
namespace {

struct Subcommand {
  const char* name;
  const char* summary;
  int (*run)(std::string_view name, const Arguments& arguments);
};

[[noreturn]] void become(Command command, const Arguments& arguments) {
  command.insert(command.end(), arguments.begin(), arguments.end());
  exec_command(command);
}

int run_tool(std::string_view name, const Arguments& arguments) {
  become({tool_path("sonde-" + std::string(name))}, arguments);
}

// It starts on every rank, so it is spared another exec.
int run_program(std::string_view /*name*/, const Arguments& arguments) {
  return launcher::launch(launcher::parse_options(arguments));
}

int run_builder(std::string_view /*name*/, const Arguments& arguments) {
  become({prepare_builder()}, arguments);
}

int run_viewer(std::string_view name, const Arguments& arguments) { become(viewer_command(name), arguments); }

constexpr std::array subcommands{
    Subcommand{"profile", "run a program, and report where its time went", run_profile},
    Subcommand{"run", "measure one process, as in: mpirun -n 4 sonde run ./app", run_program},
    Subcommand{"prof", "build a database from measurements", run_builder},
    Subcommand{"report", "print what a database says", run_viewer},
    Subcommand{"view", "explore a database on the full screen", run_viewer},
    Subcommand{"diff", "show what changed between two runs", run_viewer},
    Subcommand{"scaling", "show how a program scales over three or more runs", run_viewer},
    Subcommand{"export", "write a database in another tool's format", run_viewer},
    Subcommand{"struct", "recover a binary's functions, loops, inlining and lines", run_tool},
    Subcommand{"events", "list what can be measured here", run_tool},
    Subcommand{"doctor", "say what works on this machine, and how to get the rest", run_tool},
    Subcommand{"auto", "print the variables with which every job is measured", run_tool},
    Subcommand{"jobs", "list the jobs that were measured that way", run_viewer},
};

const Subcommand& find_subcommand(const std::string& name) {
  std::vector<std::string> names;
  for (const Subcommand& command : subcommands) {
    if (name == command.name) return command;
    names.emplace_back(command.name);
  }
  const auto guess = nearest(name, names);
  throw Error("unknown command '" + name + "'; " +
              (guess ? "did you mean '" + *guess + "'?" : "`sonde --help` lists the commands"));
}

Syntax front_syntax(bool& wants_stand_ins, std::string& manual_directory) {
  Syntax syntax{
      .usage = "sonde COMMAND [ARGUMENTS]",
      .purpose = "Sonde is a sampling profiler for parallel programs. `sonde COMMAND --help` says more.",
      .examples = "sonde profile -n 4 ./app input",
      .options = {{"--hpctoolkit-path", "",
                   "print a directory with stand-ins for hpcrun, hpcstruct and hpcprof",
                   set_to(wants_stand_ins)},
                  {"--write-manual", "DIRECTORY", "", store_in(manual_directory)}},
      .ends_at_operand = true,
      .list_title = "Commands",
      .version_details = "Built with: " SONDE_WITH "\n"};
  if (*SONDE_WITHOUT != 0) syntax.version_details += "Built without: " SONDE_WITHOUT "\n";
  for (const Subcommand& command : subcommands) {
    syntax.list.push_back({command.name, command.summary});
    syntax.operand_completions.emplace_back(command.name);
  }
  return syntax;
}

void write_manual(const std::filesystem::path& directory) {
  const auto write_page = [&](const std::string& name, const char* summary, Command command,
                              const std::string& related) {
    command.insert(command.begin(), front_command());
    const CommandOutput body = capture_command(command);
    if (body.status != 0) throw Error("cannot write the manual page of " + name);
    write_file(directory / (name + ".1"), ".TH " + boost::to_upper_copy(name) + R"( 1 "" "Sonde )" +
                                              std::string(version()) + "\"\n.SH NAME\n" + name + " \\- " +
                                              summary + "\n" + body.text + ".SH SEE ALSO\n" + related + "\n");
  };
  std::filesystem::create_directories(directory);
  std::string pages;
  for (const Subcommand& command : subcommands) {
    const std::string name = std::string("sonde-") + command.name;
    write_page(name, command.summary, {command.name, "--manual"}, "sonde(1)");
    pages.append(pages.empty() ? "" : ", ").append(name).append("(1)");
  }
  write_page("sonde", "a sampling profiler for parallel programs", {"--manual"}, pages);
}

void stand_in_for_hpctoolkit(const std::string& name, const Arguments& arguments) {
  if (name == "hpcrun") become({front_command(), "run", "--as-hpcrun"}, arguments);
  if (name == "hpcprof" || name == "hpcprof-mpi") become({prepare_builder(), "--as-hpcprof"}, arguments);
  if (name == "hpcstruct") become({tool_path("sonde-struct"), "--as-hpcstruct"}, arguments);
}

}  // namespace

std::string front_command() { return installation_root() / "bin/sonde"; }

// Beyond 7 freed blocks of a size, glibc reuses the oldest first, and in a large job's heap those are out of
// the caches. Only the environment can raise that number.
std::string prepare_builder() {
  setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=127", 0);
  return tool_path("sonde-prof");
}

Command viewer_command(std::string_view name) {
  return {tool_path("sonde-viewer"), std::string(name), "--converter", tool_path("sonde-prof")};
}

int dispatch(const std::string& called_as, const Arguments& arguments) {
  stand_in_for_hpctoolkit(std::filesystem::path(called_as).filename(), arguments);
  bool wants_stand_ins = false;
  std::string manual_directory;
  const Syntax syntax = front_syntax(wants_stand_ins, manual_directory);
  const CommandLine line = read_command_line(syntax, arguments);
  const Arguments& words = line.operands;
  if (line.is_question) {
    std::fputs(line.answer.c_str(), stdout);
  } else if (wants_stand_ins) {
    std::puts(tool_path("hpctoolkit/bin").c_str());
  } else if (!manual_directory.empty()) {
    write_manual(manual_directory);
  } else if (words.empty()) {
    std::fputs(help_text(syntax).c_str(), stderr);
    return 1;
  } else if (words[0] != "help") {
    return find_subcommand(words[0]).run(words[0], {words.begin() + 1, words.end()});
  } else if (words.size() > 1) {
    return find_subcommand(words[1]).run(words[1], {"--help"});
  } else {
    std::fputs(help_text(syntax).c_str(), stdout);
  }
  return 0;
}

}  // namespace sonde::driver
