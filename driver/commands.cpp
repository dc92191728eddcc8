#include "driver/commands.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <string_view>

#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/process.hpp"
#include "common/text.hpp"
#include "driver/profile.hpp"
#include "driver/remote.hpp"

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

int run_viewer(std::string_view name, const Arguments& arguments) { become(viewer_command(name), arguments); }

int run_viewer_anywhere(std::string_view name, const Arguments& arguments) {
  const std::optional<int> status = view_remotely(name, arguments);
  return status ? *status : run_viewer(name, arguments);
}

constexpr std::array subcommands{
    Subcommand{"profile", "run a program, and report where its time went", run_profile},
    Subcommand{"run", "measure one process, as in: mpirun -n 4 sonde run ./app", run_tool},
    Subcommand{"prof", "build a database from measurements", run_tool},
    Subcommand{"report", "print what a database says", run_viewer_anywhere},
    Subcommand{"view", "explore a database on the full screen", run_viewer_anywhere},
    Subcommand{"diff", "show what changed between two runs", run_viewer},
    Subcommand{"export", "write a database in another tool's format", run_viewer},
    Subcommand{"struct", "recover a binary's functions, loops, inlining and lines", run_tool},
    Subcommand{"events", "list what can be measured here", run_tool},
};

void print_usage(std::FILE* stream) {
  std::fputs("Sonde is a sampling profiler for parallel programs.\n\nUsage: sonde COMMAND [ARGUMENTS]\n\n",
             stream);
  for (const Subcommand& command : subcommands)
    std::fprintf(stream, "  %-9s%s\n", command.name, command.summary);
  std::fputs(
      "\n  --version          print the version, and what was built in\n"
      "  --hpctoolkit-path  print a directory with stand-ins for hpcrun, hpcstruct and hpcprof\n",
      stream);
  std::fputs("\nExample: sonde profile -n 4 ./app input\n`sonde COMMAND --help` says more.\n", stream);
}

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

void print_version() {
  std::printf("sonde %s\nBuilt with: %s\n", std::string(version()).c_str(), SONDE_WITH);
  if (*SONDE_WITHOUT != 0) std::printf("Built without: %s\n", SONDE_WITHOUT);
}

void stand_in_for_hpctoolkit(const std::string& name, const Arguments& arguments) {
  if (name == "hpcrun") become({tool_path("sonde-run"), "--as-hpcrun"}, arguments);
  if (name == "hpcprof" || name == "hpcprof-mpi") become({tool_path("sonde-prof"), "--unique"}, arguments);
  if (name == "hpcstruct") become({tool_path("sonde-struct")}, arguments);
}

}  // namespace

Command viewer_command(std::string_view name) {
  return {tool_path("sonde-viewer"), std::string(name), "--converter", tool_path("sonde-prof")};
}

int dispatch(const std::string& called_as, const Arguments& arguments) {
  stand_in_for_hpctoolkit(std::filesystem::path(called_as).filename(), arguments);
  if (arguments.empty()) {
    print_usage(stderr);
    return 1;
  }
  const std::string& first = arguments.front();
  if (first == "--version" || first == "-V") {
    print_version();
    return 0;
  }
  if (first == "--hpctoolkit-path") return std::puts(tool_path("hpctoolkit/bin").c_str()) < 0 ? 1 : 0;
  if (first == "help" && arguments.size() > 1)
    return find_subcommand(arguments[1]).run(arguments[1], {"--help"});
  if (first == "help" || first == "--help" || first == "-h") {
    print_usage(stdout);
    return 0;
  }
  return find_subcommand(first).run(first, {arguments.begin() + 1, arguments.end()});
}

}  // namespace sonde::driver
