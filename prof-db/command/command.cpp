#include "prof-db/command/command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "prof-db/builder.hpp"
#include "prof-db/command/cached.hpp"
#include "prof-db/input/readers.hpp"
#include "structure/elf/debuginfod.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;

namespace {

// As hpcprof chooses it.
fs::path default_output(const std::vector<fs::path>& inputs) {
  if (inputs.size() > 1) return "sonde-database";
  fs::path input = inputs.front().lexically_normal();
  if (!input.has_filename()) input = input.parent_path();
  if (input.filename() == "." || input.filename() == "..") input = fs::canonical(input);
  std::string name = input.filename();
  constexpr std::string_view measured = "-measurements";
  const std::size_t at = name.rfind(measured);
  return input.parent_path() /
         (at == std::string::npos ? name + "-database" : name.replace(at, measured.size(), "-database"));
}

fs::path choose_output(const Options& options) {
  fs::path output =
      options.settings.output.empty() ? default_output(options.inputs) : options.settings.output;
  if (!output.has_filename()) output = output.parent_path();
  std::error_code ignored;
  if (options.settings.unique && !options.settings.force && fs::exists(output, ignored))
    output += fmt::format("-{:08x}", std::random_device()());
  return output;
}

// An input that is named twice counts once.
Inputs open_inputs(const std::vector<fs::path>& paths, Accept accept) {
  Inputs inputs;
  std::vector<fs::path> seen;
  for (const fs::path& path : paths) {
    auto input = open_input(path, accept);
    fs::path real = fs::canonical(path);
    if (std::find(seen.begin(), seen.end(), real) != seen.end()) continue;
    seen.push_back(std::move(real));
    inputs.push_back(std::move(input));
  }
  return inputs;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void build(Options options, Team& team) {
  Settings& settings = options.settings;
  Inputs inputs;
  team.together([&] {
    inputs = open_inputs(options.inputs, Accept::measurements);
    settings.output = choose_output(options);
  });
  const Outcome outcome = build_database(inputs, settings, team);
  if (!team.leads() || settings.verbosity < 0) return;
  inform(fmt::format("{} {}: {}, {}", settings.dry_run ? "would write" : "wrote", settings.output.string(),
                     counted(outcome.profiles, "profile"), counted(outcome.contexts, "call path")));
}

}  // namespace

int run(Options options, Team& team) {
  structure::shorten_debuginfod_waits();
  for (const std::string& note : options.notes) {
    if (team.leads() && options.settings.verbosity >= 0) inform(note);
  }
  if (options.action != Action::build && !team.leads()) return 0;
  switch (options.action) {
    case Action::build: build(std::move(options), team); break;
    case Action::cached:
      fmt::print("{}\n", cached_database(options.inputs.front(), options.settings).string());
      break;
    case Action::structures_only:
      options.settings.all_runs = true;
      options.settings.traces = false;
      save_structures(open_inputs(options.inputs, Accept::measurements), options.settings);
      break;
    case Action::answer: fmt::print("{}", options.answer); break;
  }
  return 0;
}

}  // namespace sonde::prof
