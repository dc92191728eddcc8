#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace sonde::viewer {

// Only C++ names are shortened. The others stay as they are: Python's `<lambda>`, Rust's `<T as Trait>::f`,
// Go's `(*T).f`, and whatever a user has called a region.
enum class Language : std::uint8_t { other, cpp };

// Of a function in a binary. `file` is its source, or empty.
Language language_of(std::string_view name, std::string_view file);

// A demangled C++ name without its return type, template arguments, parameters and qualifiers:
// "void ns::Pair<int, 2>::eval<true>(int) const" is "ns::Pair<>::eval<>".
std::string short_name(std::string_view name);

// The name without the " [libfoo.so]" that HPCToolkit puts after functions of shared libraries.
std::string_view without_module(std::string_view name, std::string_view module);

// Drops outer namespaces until a short name fits `width` bytes, since the end says most.
std::string fitted_name(std::string_view name, int width);

std::string_view base_name(std::string_view path);

// "solve (solver.c:12)", or the name alone if the place adds nothing.
std::string with_place(std::string_view name, std::string_view place);

inline bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [text](std::string_view prefix) { return text.starts_with(prefix); });
}

}  // namespace sonde::viewer
