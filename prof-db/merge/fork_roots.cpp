#include "prof-db/merge/fork_roots.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace sonde::prof {
namespace {

bool lies_in_script(const Label& function) { return function.module.empty() && !function.file.empty(); }

// Programs fork through `daemon`, Boost.Process or multiprocessing, whose lines are the same for all.
bool forks_for_others(const Label& function) {
  const std::string& file = function.file;
  if (lies_in_script(function))
    return !file.ends_with(".py") || file.find("/python3") != file.npos ||
           file.find("-packages/") != file.npos;
  const std::string binary = std::filesystem::path(function.module).filename();
  return binary.empty() || binary.starts_with("libc.") || binary.starts_with("libc-") ||
         binary.starts_with("libpthread") || file.starts_with("/usr/include/");
}

std::string name_of_fork(std::span<const Label> path) {
  const bool has_script = std::ranges::any_of(
      path, [](const Label& label) { return label.kind == ContextKind::function && lies_in_script(label); });
  const Label* line = nullptr;
  std::string named;  // the innermost function that has a name, should none have lines
  for (const Label& label : path) {
    if (label.kind == ContextKind::line && label.line != 0) line = &label;
    if (label.kind != ContextKind::function) continue;
    if (lies_in_script(label) == has_script && !forks_for_others(label)) {
      if (line != nullptr)
        return fmt::format("process forked at {}:{}", std::filesystem::path(line->file).filename().string(),
                           line->line);
      if (named.empty() && !label.name.starts_with('<'))
        named = label.name.substr(0, label.name.rfind(" [lib"));
    }
    line = nullptr;
  }
  return named.empty() ? "forked process" : "process forked in " + named;
}

}  // namespace

Label root_for_fork(std::span<const Label> path) {
  Label root = entry_label(EntryType::application_thread);
  root.name = name_of_fork(path);
  return root;
}

}  // namespace sonde::prof
