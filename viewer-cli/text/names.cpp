#include "viewer-cli/text/names.hpp"

#include <array>
#include <cctype>

namespace sonde::viewer {
namespace {

constexpr std::size_t none = std::string_view::npos;

bool in_word(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

// The length of the operator's name that starts at `at`, or 0. Its symbols are not brackets.
std::size_t operator_length(std::string_view name, std::size_t at) {
  constexpr std::string_view word = "operator";
  static constexpr std::array<std::string_view, 14> symbols{"<=>", "<<=", ">>=", "->*", "()", "[]", "<<",
                                                            ">>",  "<=",  ">=",  "->",  "<",  ">",  " "};
  if (name[at] != word[0] || name.compare(at, word.size(), word) != 0 || (at > 0 && in_word(name[at - 1])))
    return 0;
  const std::string_view rest = name.substr(at + word.size());
  for (const std::string_view symbol : symbols) {
    if (rest.starts_with(symbol)) return word.size() + symbol.size();
  }
  return 0;
}

// The position after the bracket that closes the one at `at`, or `none`.
std::size_t group_end(std::string_view name, std::size_t at) {
  const char open = name[at];
  const char close = open == '<' ? '>' : open == '(' ? ')' : open == '[' ? ']' : '}';
  int depth = 0;
  int parentheses = 0;  // inside which < and > may be comparisons
  for (; at < name.size(); ++at) {
    if (const std::size_t length = operator_length(name, at); length > 0) {
      at += length - 1;
    } else if (open == '<' && (name[at] == '(' || name[at] == ')')) {
      parentheses += name[at] == '(' ? 1 : -1;
    } else if (parentheses == 0 && name[at] == open) {
      ++depth;
    } else if (parentheses == 0 && name[at] == close && --depth == 0) {
      return at + 1;
    }
  }
  return none;
}

std::size_t skip_qualifiers(std::string_view name, std::size_t at) {
  for (const std::string_view qualifier : {" const", " volatile", " &&", " &"}) {
    if (name.substr(at).starts_with(qualifier)) at += qualifier.size();
  }
  return at;
}

}  // namespace

std::string short_name(std::string_view name) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  if (name.starts_with('<') || name.find_first_of("<([") == none) return std::string(name);
  std::string result;
  result.reserve(name.size());
  std::size_t start = 0;  // of the name proper, after a return type
  bool past_name = false;
  for (std::size_t at = 0; at < name.size();) {
    const std::string_view rest = name.substr(at);
    const char letter = rest[0];
    if (const std::size_t length = operator_length(name, at); length > 0) {
      result += rest.substr(0, length);
      at += length;
      if (name.substr(at).starts_with(" <")) ++at;
      continue;
    }
    if (letter == '(' && rest.starts_with(anonymous)) {
      at += anonymous.size();
      continue;
    }
    if (letter != '<' && letter != '(' && letter != '[' && letter != '{') {
      result += letter;
      if (letter == ' ' && !past_name) start = result.size();
      ++at;
      continue;
    }
    std::size_t end = group_end(name, at);
    if (end == none) return std::string(name);
    const std::string_view group = name.substr(at, end - at);
    const bool attached = at > 0 && !result.ends_with(' ');
    if (letter == '<' && attached) {
      result += "<>";
    } else if (letter == '(' && attached) {
      // Only a template's name holds its return type.
      if (!past_name && result.ends_with("<>")) result.erase(0, start);
      past_name = true;
      end = skip_qualifiers(name, end);
    } else if (group.starts_with("{lambda(")) {
      result += "{lambda" + std::string(group.substr(group.rfind(')') + 1));
    } else if (group.starts_with("[clone ")) {
      if (result.ends_with(' ')) result.pop_back();
    } else if (!group.starts_with("[abi:")) {
      result += group;
    }
    at = end;
  }
  return result.empty() ? std::string(name) : result;
}

Language language_of(std::string_view name, std::string_view file) {
  // Only C++ puts the parameters into a symbol. Its inlined functions may have none.
  const std::size_t close = name.rfind(')');
  if (close != none && name.find_first_of(".>", close) >= name.find(" [", close) &&
      (close + 1 == name.size() || name[close + 1] == ' ' || name[close + 1] == '@'))
    return Language::cpp;
  const std::string_view base = base_name(file);
  const std::string_view extension = base.substr(std::min(base.rfind('.'), base.size()));
  constexpr std::array others{".rs",  ".go",    ".s",   ".py",  ".jl",  ".d",
                              ".zig", ".swift", ".adb", ".nim", ".chpl"};
  return base.empty() || base.starts_with('<') || std::ranges::find(others, extension) != others.end()
             ? Language::other
             : Language::cpp;
}

std::string_view without_module(std::string_view name, std::string_view module) {
  const std::size_t bracket = name.rfind(" [");
  if (module.empty() || bracket == none || !name.ends_with(']') || name.starts_with("<unknown")) return name;
  // The label may be another link to the same library.
  const std::string_view label = name.substr(bracket + 2, name.size() - bracket - 3);
  return label == base_name(module) || label.find(".so") != none || label.find("vdso") != none ||
                 label.ends_with(".gpubin")
             ? name.substr(0, bracket)
             : name;
}

std::string fitted_name(std::string_view name, int width) {
  if (static_cast<int>(name.size()) <= width) return std::string(name);
  std::size_t scope = name.find("::");
  if (scope == none) return std::string(name);
  for (std::size_t next = name.find("::", scope + 2);
       next != none && static_cast<int>(name.size() - scope) - 1 > width; next = name.find("::", scope + 2)) {
    scope = next;
  }
  return "…" + std::string(name.substr(scope + 2));
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string with_place(std::string_view name, std::string_view place) {
  std::string text(name);
  if (!place.empty() && name.find(place) == none) text.append(" (").append(place).append(")");
  return text;
}

}  // namespace sonde::viewer
