#include "hpcrun-like/launcher/event.hpp"

#include "common/error.hpp"
#include "common/text.hpp"

namespace sonde::launcher {

Rate parse_rate(const std::string& text, const std::string& whole) {
  constexpr std::uint64_t longest_period = 1'000'000'000'000;
  if (text == "read") return {Rate::Kind::read};
  const bool is_frequency = text.starts_with('f');
  const auto value = parse_unsigned(text.substr(is_frequency ? 1 : 0));
  if (!value || *value == 0 || *value > longest_period) {
    throw Error("bad period in '" + whole +
                "': write a whole number above 0, as in 5000, or a frequency, as in f200");
  }
  if (is_frequency && *value > highest_frequency) {
    throw Error("bad frequency in '" + whole + "': the highest is f" + std::to_string(highest_frequency));
  }
  return {is_frequency ? Rate::Kind::frequency : Rate::Kind::period, *value};
}

Event parse_event(const std::string& text) {
  const std::size_t first = text.find_first_not_of(' ');
  if (first == std::string::npos || text[first] == '@')
    throw Error("an event's name is empty; `sonde events` lists the events");
  Event event{.text = text.substr(first, text.find_last_not_of(' ') + 1 - first)};
  const std::size_t at = event.text.find('@');
  event.name = event.text.substr(0, at);
  if (at != std::string::npos) event.rate = parse_rate(event.text.substr(at + 1), event.text);
  return event;
}

}  // namespace sonde::launcher
