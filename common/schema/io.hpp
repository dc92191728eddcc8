// What is recorded of I/O: in every run the system calls by file, and with -e IO metrics too.
#pragma once

#include <algorithm>
#include <bit>

#include "common/schema/metrics.hpp"
#include "common/schema/rows.hpp"

namespace sonde::schema::io {

// The names are hpcrun's where it has one.
inline constexpr Metric bytes_read{"IO Bytes Read", Unit::bytes};
inline constexpr Metric read_time{"IO Read (sec)", Unit::seconds};
inline constexpr Metric reads{"IO Reads"};
inline constexpr Metric bytes_written{"IO Bytes Written", Unit::bytes};
inline constexpr Metric write_time{"IO Write (sec)", Unit::seconds};
inline constexpr Metric writes{"IO Writes"};

// Measurements hold these numbers, so new ones go at the end.
SONDE_NAMED_ENUM(Operation, operation_names, read, write, open, close, sync)

// Class 0 has the requests of up to 64 bytes, and each one after it reaches four times as far. The last has
// no bound.
inline constexpr unsigned size_class_count = 11;

constexpr std::uint64_t largest_in_class(unsigned size_class) { return std::uint64_t{64} << 2 * size_class; }

constexpr unsigned size_class_of(std::uint64_t bytes) {
  const auto doublings = static_cast<unsigned>(std::bit_width((std::max<std::uint64_t>(bytes, 1) - 1) / 64));
  return std::min((doublings + 1) / 2, size_class_count - 1);
}

// A name in angle brackets is no path. That of a group has a `*` for what differs among its files.
struct FileRow {
  static constexpr std::string_view table = "io_files";
  SONDE_NUMBERS(file, is_group);
  SONDE_TEXTS(name);
};

inline constexpr std::string_view other_files = "<other files>", missing_files = "<no such file>";

// `file` is that of a FileRow of the same profile. Sums over the contexts are exact. Calls whose path was
// never taken have the root.
struct RequestRow {
  static constexpr std::string_view table = "io_requests";
  SONDE_NUMBERS(context, file, operation, size_class, calls, bytes, ns);
};

// Files whose names differ only in numbers are a series: "run2/step010.h5" is of "run*/step*.h5". This gives
// `add` the letters of that name.
template <class Add>
constexpr void spell_series(std::string_view name, Add add) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  constexpr std::size_t longest_extension = 5;
  const std::size_t dot = name.find_last_of("./");
  const bool has_extension = dot != name.npos && name[dot] == '.' && dot + 1 < name.size() &&
                             name.size() - dot <= longest_extension && !is_digit(name[dot + 1]);
  const std::size_t end = has_extension ? dot : name.size();
  for (std::size_t index = 0; index < name.size(); ++index) {
    if (index >= end || !is_digit(name[index])) {
      add(name[index]);
    } else if (index == 0 || !is_digit(name[index - 1])) {
      add('*');
    }
  }
}

}  // namespace sonde::schema::io
