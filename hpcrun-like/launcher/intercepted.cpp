#include "hpcrun-like/launcher/intercepted.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "common/environment.hpp"
#include "common/error.hpp"
#include "common/mapped_file.hpp"
#include "common/text.hpp"
#include "hpcrun-like/base/contract.hpp"

namespace sonde::launcher {
namespace {

constexpr std::uint64_t default_memory_period = 256 << 10;

void refuse_settings(const Event& event, const std::string& name) {
  if (event.text.size() != name.size())
    throw Error(name + " counts every call, and takes no rate or option; write -e " + name);
}

std::uint64_t memory_period(const Event& event, const Options& options) {
  const std::size_t comma = event.name.find(',');
  const bool is_exact = comma != std::string::npos && event.name.substr(comma) == ",exact";
  const bool has_period = event.rate.kind == Rate::Kind::period;
  const bool is_plain = event.rate.kind == Rate::Kind::unstated;
  const bool is_valid = comma == std::string::npos ? is_plain || has_period : is_exact && is_plain;
  if (!is_valid) {
    throw Error("bad event '" + event.text +
                "': write MEMORY, MEMORY@BYTES for the distance between samples, or MEMORY,exact");
  }
  return has_period ? event.rate.value : is_exact || options.every_allocation ? 1 : default_memory_period;
}

// These define `new` themselves, and it does not call malloc.
bool has_allocator_with_new(const Options& options) {
  std::string libraries = variable("LD_PRELOAD");
  for (const std::string& library : examine_program(options.command.front()).libraries)
    libraries += ":" + library;
  return std::ranges::any_of(std::initializer_list<const char*>{"libjemalloc", "libtcmalloc", "libmimalloc",
                                                                "libtbbmalloc_proxy", "libasan"},
                             [&](const char* name) { return libraries.find(name) != std::string::npos; });
}

void load_mpi(Plan& plan) {
  plan.load("mpi");
  // A tool such as Darshan makes calls of its own, which are then inside the program's and are not counted.
  plan.preload_first("mpi");
  plan.preload_first("mpi-spawn");  // behind it, it would be taken for the library
}

bool is_mpi_library(std::string_view name) {
  return name.starts_with("libmpi") || name.starts_with("libmvapich");
}

// In a word of the command, or in the script that it names.
bool mentions_mpi4py(const std::string& word) {
  std::error_code error;
  if (word.find("mpi4py") != word.npos) return true;
  return word.ends_with(".py") && std::filesystem::is_regular_file(word, error) &&
         access(word.c_str(), R_OK) == 0 && as_text(MappedFile(word).bytes()).find("mpi4py") != word.npos;
}

}  // namespace

void add_mpi(const Event& event, const Options& options, Plan& plan) {
  refuse_settings(event, "MPI");
  if (!options.mpi) throw Error("-e MPI and --no-mpi contradict each other; drop one");
  plan.set(Setting::any_mpi, "1");
  load_mpi(plan);
}

void add_mpi_if_used(const Options& options, const Program& program, bool is_rank, Plan& plan) {
  if (!options.mpi || plan.has(Setting::any_mpi)) return;
  if (is_rank || runtime::is_mpi_launcher(std::filesystem::path(program.path).filename().string()) ||
      std::ranges::any_of(program.libraries, is_mpi_library) ||
      std::ranges::any_of(options.command, mentions_mpi4py)) {
    load_mpi(plan);
  } else if (options.children) {
    plan.preload_in_launchers("mpi");
  }
}

void add_io(const Event& event, const Options& options, Plan& plan) {
  refuse_settings(event, "IO");
  if (!options.io) throw Error("-e IO and --no-io contradict each other; drop one");
  plan.load("io");
  plan.preload_first("io");
}

void add_default_io(const Options& options, Plan& plan) {
  const bool has_io = std::ranges::any_of(options.events, [](const std::string& text) {
    const NamedSource* source = find_source(parse_event(text));
    return source != nullptr && source->add == add_io;
  });
  if (has_io || !options.io) return;
  plan.load("files");
  plan.preload("files");
}

void add_memory(const Event& event, const Options& options, Plan& plan) {
  if (plan.has(Setting::memory_period))
    throw Error("memory can be measured only once; drop -e " + event.text);
  plan.set(Setting::memory_period, std::to_string(memory_period(event, options)));
  const char* plugin = has_allocator_with_new(options) ? "memory-new" : "memory";
  plan.load(plugin);
  plan.preload_first(plugin);
}

// Old versions of Kokkos know only the first variable, and new ones stop if the two differ. An argument
// overrides both. Kokkos loads the first tool of a list, and a tool that passes events on looks there for the
// next.
void add_kokkos(const Event& event, const Options& options, Plan& plan) {
  refuse_settings(event, "KOKKOS");
  std::string tools = variable("KOKKOS_TOOLS_LIBS");
  if (tools.empty()) tools = variable("KOKKOS_PROFILE_LIBRARY");
  std::vector<std::string> overriding;
  for (const std::string& word : std::span(options.command).subspan(1)) {
    if (!word.starts_with("--kokkos-tools-library=") && !word.starts_with("--kokkos-tools-libs=")) continue;
    tools = word.substr(word.find('=') + 1);
    overriding.push_back(word);
  }
  std::vector<std::string> others = split(tools, ';');
  std::erase_if(
      others, [](const std::string& tool) { return tool.empty() || tool.ends_with("/libsonde-kokkos.so"); });
  std::string list = plugin_path("kokkos");
  for (const std::string& tool : others) list += ";" + tool;
  if (!others.empty()) plan.set(Setting::kokkos_tool, others.front());
  plan.set_variable("KOKKOS_PROFILE_LIBRARY", list);
  plan.set_variable("KOKKOS_TOOLS_LIBS", list);
  for (const std::string& word : overriding)
    plan.replace_argument(word, word.substr(0, word.find('=') + 1) + list);
}

}  // namespace sonde::launcher
