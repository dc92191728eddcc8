#include <fmt/format.h>

#include <algorithm>

#include "common/cache.hpp"
#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/mapped_file.hpp"
#include "common/output_file.hpp"
#include "common/parallel.hpp"
#include "common/process.hpp"
#include "structure/elf/debuginfod.hpp"
#include "structure/hpcstruct/hpcstruct.hpp"
#include "structure/options.hpp"
#include "structure/recover.hpp"

namespace sonde::structure {
namespace {

namespace fs = std::filesystem;

// Only the database builder can read measurements.
[[noreturn]] void hand_over(const Options& options) {
  if (!options.output.empty())
    throw Error("-o is for one binary; the structure of measurements goes to " +
                (options.input / "structs").string());
  Command command{tool_path("sonde-prof"), "--structures-only",
                  options.input.native().starts_with('-') ? "." / options.input : options.input};
  if (options.jobs != 0) command.insert(command.end(), {"-j", std::to_string(options.jobs)});
  for (const Replacement& replacement : options.replacements)
    command.insert(command.end(), {"-R", replacement.as_given});
  if (options.cache && options.cache->empty()) command.emplace_back("--nocache");
  if (options.cache && !options.cache->empty()) command.insert(command.end(), {"--cache", *options.cache});
  if (options.verbose) command.emplace_back("-v");
  exec_command(command);
}

void check_output(const fs::path& output) {
  std::error_code ignored;
  if (fs::is_directory(output, ignored))
    throw Error(output.string() + " is a directory; -o needs the name of a file");
  if (!replaces_a_file(output)) return;
  const MappedFile old(output);
  if (!old.bytes().empty() && !is_own_hpcstruct(as_text(old.bytes())))
    throw Error(output.string() +
                " exists and Sonde did not write it; remove it, or name another file with -o");
}

void describe(const ModuleStructure& structure, const fs::path& output) {
  const auto count = [&](ScopeKind kind) { return std::ranges::count(structure.scopes, kind, &Scope::kind); };
  inform(fmt::format("{}: {} functions, {} loops, {} inlined calls", output.string(),
                     count(ScopeKind::function), count(ScopeKind::loop), count(ScopeKind::inlined_call)));
}

int run(const Options& options) {
  std::error_code error;
  if (fs::is_directory(options.input, error)) hand_over(options);

  // A measurement names a module by its real path.
  const fs::path binary = fs::canonical(options.input, error);
  if (error) throw system_error("cannot read " + options.input.string(), error.value());
  const fs::path output = options.output.empty() ? options.input.filename() += ".hpcstruct" : options.output;
  check_output(output);
  shorten_debuginfod_waits();
  clean_up_on_signals();
  OutputFile result(output);  // before the work, which can be long

  const auto locate = [&](const std::string& file) {
    const std::vector<fs::path> places = replaced_paths(options.replacements, file);
    return places.empty() ? file : places.front().string();
  };
  Recovery recovery = recover_all({.path = binary, .candidates = {binary, options.input}},
                                  {.threads = options.jobs != 0 ? options.jobs : allowed_cores(),
                                   .cache = options.cache ? *options.cache : cache_directory("structure"),
                                   .show_progress = true,
                                   .locate_source = locate,
                                   .replacements = options.replacements});
  if (recovery.structure.scopes.empty())
    throw Error(recovery.warning.empty() ? binary.string() + " holds no functions" : recovery.warning);
  if (!recovery.warning.empty()) warn(recovery.warning);

  for (std::string& file : recovery.structure.files) file = locate(file);
  result.write(to_hpcstruct(recovery.structure));
  result.finish();
  if (options.verbose) describe(recovery.structure, output);
  return 0;
}

}  // namespace
}  // namespace sonde::structure

int main(int count, char** arguments) {
  return sonde::run_main([&] {
    const auto options = sonde::structure::parse_options(count, arguments);
    return options ? sonde::structure::run(*options) : 0;
  });
}
