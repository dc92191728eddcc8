#include "viewer-cli/model/python_loops.hpp"

#include "viewer-cli/model/source_lines.hpp"

namespace sonde::viewer {

PythonLoops::Line PythonLoops::look_up(const Site& line) {
  struct Block {
    std::size_t indent;
    bool is_in_loop;
  };

  if (!line.file.ends_with(".py") || line.line == 0) return {};
  const auto [known, is_new] = files_.try_emplace(line.file);
  std::vector<Line>& lines = known->second;
  if (is_new) {
    std::vector<Block> open;
    for (const std::string& text : read_lines(experiment_.source_path(line))) {
      const std::string_view uncommented = std::string_view(text).substr(0, text.find('#'));
      const std::size_t indent = uncommented.find_first_not_of(" \t\r");
      Line& facts = lines.emplace_back();
      if (indent == uncommented.npos) continue;
      const std::string_view code = uncommented.substr(indent);
      // A bracket that closes a long statement does not end its block.
      while (!open.empty() && open.back().indent >= indent && !starts_with_any(code, {")", "]"}))
        open.pop_back();
      const bool opens_loop = starts_with_any(code, {"for ", "while ", "async for "});
      const bool has_strings = code.find_first_of("'\"") != code.npos;
      const bool goes_on =
          !open.empty() && open.back().is_in_loop && !starts_with_any(code, {"def ", "async def "});
      open.push_back({indent, opens_loop || goes_on});
      const bool steps = opens_loop || (!has_strings && code.find(" for ") != code.npos);
      facts = {steps || goes_on, !has_strings && (steps || code.find_first_of("+-*/<>") != code.npos)};
    }
  }
  return line.line <= lines.size() ? lines[line.line - 1] : Line();
}

bool PythonLoops::is_in_loop(const Site& line) { return look_up(line).is_in_loop; }

bool PythonLoops::is_arithmetic(const Site& line) { return look_up(line).is_arithmetic; }

}  // namespace sonde::viewer
