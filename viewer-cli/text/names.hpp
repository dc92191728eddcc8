#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

namespace sonde::viewer {

// A demangled name without its return type, template arguments, parameters and qualifiers:
// "void ns::Pair<int, 2>::eval<true>(int) const" is "ns::Pair<>::eval<>".
std::string short_name(std::string_view name);

// The name without the " [libfoo.so]" that HPCToolkit puts after functions of shared libraries.
std::string_view without_module(std::string_view name);

// Drops outer namespaces until a short name fits `width` bytes, since the end says most.
std::string fitted_name(std::string_view name, int width);

std::string_view base_name(std::string_view path);

// "solve (solver.c:12)", or the name alone if the place adds nothing.
std::string with_place(std::string_view name, std::string_view place);

inline bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [text](std::string_view prefix) { return text.starts_with(prefix); });
}

}  // namespace sonde::viewer
