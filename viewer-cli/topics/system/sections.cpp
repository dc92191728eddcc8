#include "viewer-cli/topics/system/sections.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "viewer-cli/model/source_lines.hpp"

namespace sonde::viewer {
namespace {

// "#pragmaompcritical(name)".
std::string squeezed(std::string_view line) {
  std::string text = lower_case(line);
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\t'; });
  return text;
}

// The index of the line on which the C statement that starts at `first` ends.
std::size_t end_of_statement(const std::vector<std::string>& lines, std::size_t first) {
  int depth = 0;
  for (std::size_t index = first; index < lines.size(); ++index) {
    for (const char letter : std::string_view(lines[index]).substr(0, lines[index].find("//"))) {
      if (letter == '{' || letter == '(') ++depth;
      if (letter == '}' || letter == ')') --depth;
      if (depth <= 0 && (letter == ';' || letter == '}')) return index;
    }
  }
  return lines.size();
}

std::vector<CriticalSection> criticals_in(const std::vector<std::string>& lines) {
  std::vector<CriticalSection> sections;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string text = squeezed(lines[index]);
    const bool is_fortran = text.starts_with("!$ompcritical");
    if (!is_fortran && !text.starts_with("#pragmaompcritical")) continue;
    std::size_t last = is_fortran ? index : end_of_statement(lines, index + 1);
    while (is_fortran && last < lines.size() && !squeezed(lines[last]).starts_with("!$ompendcritical"))
      ++last;
    const std::size_t open = std::min(text.find("critical("), text.size());
    sections.push_back({static_cast<std::uint32_t>(index + 1), static_cast<std::uint32_t>(last + 1),
                        text.substr(open, text.find(')', open) - open)});
    index = last;
  }
  return sections;
}

}  // namespace

const Sections::File& Sections::file_of(const Site& site) {
  const auto [known, is_new] = files_.try_emplace(site.file);
  if (is_new) {
    known->second.lines = read_lines(experiment_.source_path(site));
    known->second.criticals = criticals_in(known->second.lines);
  }
  return known->second;
}

bool Sections::locks_before(const Site& function, const Site& line) {
  if (function.line == 0 || function.file != line.file) return false;
  const std::vector<std::string>& lines = file_of(line).lines;
  for (std::size_t number = function.line; number <= std::min<std::size_t>(line.line, lines.size());
       ++number) {
    for (const char* word :
         {"mutex_lock", "mtx_lock", "lock_guard", "unique_lock", "scoped_lock", ".lock(", "->lock("}) {
      if (lines[number - 1].find(word) != std::string::npos) return true;
    }
  }
  return false;
}

const CriticalSection* Sections::critical_at(const Site& line, std::uint32_t slack) {
  const std::vector<CriticalSection>& sections = file_of(line).criticals;
  const auto found = std::ranges::find_if(sections, [&](const CriticalSection& section) {
    return section.first <= line.line + slack && line.line <= section.last + slack;
  });
  return found != sections.end() ? &*found : nullptr;
}

}  // namespace sonde::viewer
