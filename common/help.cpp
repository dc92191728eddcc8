#include "common/help.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "common/installation.hpp"
#include "common/text.hpp"

namespace sonde {
namespace {

using Words = std::vector<std::string>;

constexpr std::size_t help_width = 100;

std::vector<const Option*> listed_options(const Syntax& syntax) {
  std::vector<const Option*> listed;
  for (const std::span<const Option> table : {std::span(syntax.options), questions()}) {
    for (const Option& option : table) {
      if (!option.help.empty()) listed.push_back(&option);
    }
  }
  return listed;
}

Words shown_names(const Option& option) {
  const Words names = split(option.names, ' ');
  return names.size() > 2 ? Words{names.front(), names.back()} : names;
}

std::vector<HelpEntry> option_entries(const Syntax& syntax) {
  std::vector<HelpEntry> entries;
  for (const Option* option : listed_options(syntax)) {
    std::string term;
    for (const std::string& name : shown_names(*option)) term += (term.empty() ? "" : ", ") + name;
    if (!option->value.empty()) term.append(" ").append(option->value);
    entries.push_back({term, option->help});
  }
  return entries;
}

// `text` after `start`, with further lines indented as far.
std::string wrapped(const std::string& start, std::string_view text) {
  std::string lines, line = start;
  for (const std::string& word : split(text, ' ')) {
    if (line.size() > start.size() && line.size() + 1 + word.size() > help_width) {
      lines += line + "\n";
      line.assign(start.size(), ' ');
    }
    line += (line.size() > start.size() ? " " : "") + word;
  }
  return lines + line + "\n";
}

std::string help_section(std::string_view title, const std::vector<HelpEntry>& entries) {
  if (entries.empty()) return "";
  std::size_t widest = 0;
  for (const HelpEntry& entry : entries) widest = std::max(widest, entry.term.size());
  std::string text = "\n" + std::string(title) + ":\n";
  for (const auto& [term, meaning] : entries)
    text += wrapped("  " + term + std::string(widest + 2 - term.size(), ' '), meaning);
  return text;
}

// A line of text, in which nothing is a request or an escape.
std::string roff_line(std::string_view text) {
  std::string line = "\\&";
  for (const char letter : text) {
    line += letter == '\\'   ? "\\e"
            : letter == '-'  ? "\\-"
            : letter == '\'' ? "\\(aq"
                             : std::string(1, letter);
  }
  return line + "\n";
}

std::string manual_section(std::string_view title, const std::vector<HelpEntry>& entries) {
  if (entries.empty()) return "";
  std::string text = ".SH " + boost::to_upper_copy(std::string(title)) + "\n";
  for (const auto& [term, meaning] : entries) text += ".TP\n.B\n" + roff_line(term) + roff_line(meaning);
  return text;
}

// From SYNOPSIS to EXAMPLE. The front command knows the rest.
std::string manual_text(const Syntax& syntax) {
  std::string text = ".SH SYNOPSIS\n" + roff_line(syntax.usage) + ".SH DESCRIPTION\n" +
                     roff_line(syntax.purpose) + manual_section(syntax.list_title, syntax.list) +
                     manual_section("Options", option_entries(syntax)) + ".SH EXAMPLE\n.nf\n";
  for (const std::string& example : split(syntax.examples, '\n')) text += roff_line(example);
  return text + ".fi\n";
}

// What may follow the word `previous`; the options' names if that is empty.
Words completions(const Syntax& syntax, const std::string& previous) {
  if (previous.empty()) return listed_names(syntax);
  for (const Option& option : syntax.options) {
    if (std::ranges::count(split(option.names, ' '), previous) == 0) continue;
    if (option.completions) return option.completions();
    if (option.value.find('|') != std::string_view::npos) return split(option.value, '|');
  }
  return syntax.operand_completions;
}

}  // namespace

std::span<const Option> questions() {
  static const Option all[] = {{"-V --version", "", "print the version"},
                               {"-h --help", "", "print this help"},
                               {"--manual"},
                               {"--complete", "PREVIOUS"}};
  return all;
}

std::optional<std::string> answer_to(const GivenOption& given, const Syntax& syntax) {
  const std::string_view names = given.option->names;
  if (names == "-V --version") return "sonde " + std::string(version()) + "\n" + syntax.version_details;
  if (names == "-h --help") return help_text(syntax);
  if (names == "--manual") return manual_text(syntax);
  if (names != "--complete") return std::nullopt;
  std::string lines;
  for (const std::string& word : completions(syntax, given.value)) lines += word + "\n";
  return lines;
}

std::string help_text(const Syntax& syntax) {
  std::string text = "Usage: " + syntax.usage + "\n\n" + wrapped("", syntax.purpose) +
                     help_section(syntax.list_title, syntax.list) +
                     help_section("Options", option_entries(syntax)) + "\nExamples:\n";
  for (const std::string& example : split(syntax.examples, '\n')) text += "  " + example + "\n";
  return text;
}

Words listed_names(const Syntax& syntax) {
  Words names;
  for (const Option* option : listed_options(syntax)) {
    for (const std::string& name : shown_names(*option)) names.push_back(name);
  }
  return names;
}

}  // namespace sonde
