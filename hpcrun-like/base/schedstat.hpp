// The line of /proc/PID/schedstat. A kernel without the file gives zeros.
#pragma once

#include "hpcrun-like/base/text.hpp"

namespace sonde::runtime {

struct Schedstat {
  static constexpr std::size_t longest_line = 80;

  std::uint64_t cpu_ns;
  std::uint64_t run_delay_ns;  // the waits for a core that have ended
  std::uint64_t turns;         // on a core

  static Schedstat from_text(std::string_view line) {
    const auto next = [&] { return to_number(take_field(line, ' ')); };
    return {next(), next(), next()};
  }
};

}  // namespace sonde::runtime
