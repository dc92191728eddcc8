// The names of members or enumerators as text, so that a declaration and its spelling in a file cannot
// differ.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace sonde::schema {

template <std::size_t Count>
constexpr std::array<std::string_view, Count> split_names(std::string_view list) {
  constexpr std::string_view separator = ", ";
  std::array<std::string_view, Count> names;
  for (std::string_view& name : names) {
    name = list.substr(0, list.find(separator));
    list.remove_prefix(std::min(name.size() + separator.size(), list.size()));
  }
  return names;
}

// SONDE_NAMES(calls, ns) is the array {"calls", "ns"}.
#define SONDE_NAMES(...) ::sonde::schema::split_names<std::ranges::count(#__VA_ARGS__, ',') + 1>(#__VA_ARGS__)

// Declares `enum class Type`, with `name_of(Type)` and the array `names`.
#define SONDE_NAMED_ENUM(Type, names, ...)                \
  enum class Type : std::uint8_t { __VA_ARGS__ };         \
  inline constexpr auto names = SONDE_NAMES(__VA_ARGS__); \
  constexpr std::string_view name_of(Type value) { return (names)[static_cast<std::size_t>(value)]; }

// The enumerator of that name, if there is one.
template <class Type, std::size_t Count>
constexpr std::optional<Type> named(const std::array<std::string_view, Count>& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  return found != names.end() ? std::optional(static_cast<Type>(found - names.begin())) : std::nullopt;
}

}  // namespace sonde::schema
