// An event as the user writes it: NAME, NAME@PERIOD, NAME@fHZ or NAME@read.
#pragma once

#include <cstdint>
#include <string>

namespace sonde::launcher {

struct Rate {
  enum class Kind { unstated, period, frequency, read };

  Kind kind = Kind::unstated;
  std::uint64_t value = 0;
};

struct Event {
  std::string text;
  std::string name;
  Rate rate;
};

// Above this, taking the signals alone would be a large share of the program's time.
inline constexpr std::uint64_t highest_frequency = 20'000;

Event parse_event(const std::string& text);

// `whole` is what the rate is part of, for the error message.
Rate parse_rate(const std::string& text, const std::string& whole);

}  // namespace sonde::launcher
