// What a source knows that is no additive metric goes into tables, each declared by the type of its rows:
//
//   struct KernelRow {
//     static constexpr std::string_view table = "kernels";
//     SONDE_NUMBERS(context, launches, ns);
//     SONDE_TEXTS(label);  // if it has any
//   };
//
// The columns are named after the members, so the runtime, the builder and the viewer agree or do not
// compile. The runtime updates a row's numbers in place. One called `context` is a call path. Released files
// keep their names: add a column, and do not rename one.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "common/schema/names.hpp"

// `Amounts` is the same row for arithmetic.
#define SONDE_NUMBERS(...)   \
  std::uint64_t __VA_ARGS__; \
  struct Amounts {           \
    double __VA_ARGS__;      \
  };                         \
  static constexpr auto number_names = SONDE_NAMES(__VA_ARGS__)

#define SONDE_TEXTS(...)          \
  struct Texts {                  \
    std::string_view __VA_ARGS__; \
  };                              \
  static constexpr auto text_names = SONDE_NAMES(__VA_ARGS__)

namespace sonde::schema {

inline constexpr std::string_view context_column = "context";

template <class Row>
concept HasTexts = requires { Row::text_names; };

// As a measurement lists them: "context:context launches ns label:text", and NULs.
template <class Row>
inline constexpr auto columns_of = [] {
  std::array<char, 200> text{};
  auto next = text.begin();
  const auto add = [&](std::string_view name, std::string_view type) {
    if (next != text.begin()) *next++ = ' ';
    next = std::ranges::copy(type, std::ranges::copy(name, next).out).out;
  };
  for (const std::string_view name : Row::number_names) add(name, name == context_column ? ":context" : "");
  if constexpr (HasTexts<Row>) {
    for (const std::string_view name : Row::text_names) add(name, ":text");
  }
  *next = 0;  // which does not compile if there is no room
  return text;
}();

}  // namespace sonde::schema
