#include "hpcrun-like/events/listing.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "common/text.hpp"
#include "hpcrun-like/events/papi_events.hpp"
#include "hpcrun-like/events/perf_events.hpp"
#include "hpcrun-like/events/resolve.hpp"
#include "hpcrun-like/launcher/sources.hpp"

namespace sonde::events {
namespace {

class Listing {
 public:
  explicit Listing(bool whole) : whole_(whole) {}

  void begin_section(const std::string& title) { title_ = title; }

  void add(const std::string& name, const std::string& summary, const std::string& obstacle) {
    constexpr std::size_t summary_column = 28;
    if (!obstacle.empty()) return missing_[obstacle].push_back(name);
    if (!name.ends_with("NAME")) names_ += printable(name) + "\n";
    if (!title_.empty()) text_ += std::exchange(title_, "") + "\n";
    std::string line = "  " + name;
    line.resize(std::max(line.size() + 2, summary_column), ' ');
    text_ += printable(line + summary) + "\n";
  }

  const std::string& names() const { return names_; }

  std::string finish() {
    if (!missing_.empty()) text_ += "\nNot available here\n";
    for (const auto& [obstacle, names] : missing_)
      text_ += "  " + some_of(names) + "\n      " + printable(obstacle) + "\n";
    return text_;
  }

 private:
  std::string some_of(const std::vector<std::string>& names) const {
    constexpr std::size_t most_named = 4;
    const std::size_t count = whole_ ? names.size() : std::min(names.size(), most_named);
    std::string line;
    for (std::size_t i = 0; i < count; ++i) line += (i > 0 ? ", " : "") + printable(names[i]);
    return count < names.size() ? line + " and " + std::to_string(names.size() - count) + " more" : line;
  }

  bool whole_;
  std::string title_;
  std::string text_;
  std::string names_;
  std::map<std::string, std::vector<std::string>> missing_;
};

// The library lists some events that cannot be named without a unit mask.
std::string listed_obstacle(const std::string& name) {
  const auto event = encode_perf_event(name);
  if (is_uncore(name))
    return "uncore events need a unit mask and :cpu=N, and PAPI reads them for the whole node";
  return event ? perf_obstacle(*event) : perf_obstacle(*encode_perf_event("cycles"));
}

}  // namespace

std::string list_events(Detail detail) {
  const bool with_native = detail == Detail::with_native;
  Listing listing(with_native);
  listing.begin_section("Sonde's own");
  for (const launcher::NamedSource& source : launcher::named_sources()) {
    listing.add(source.name, source.summary, source.obstacle != nullptr ? source.obstacle() : "");
  }
  listing.begin_section("\nLinux perf, 300 times a second unless a rate is given");
  for (const UsualEvent& event : usual_events())
    listing.add(event.name, event.summary, counter_obstacle(event.name));
  listing.begin_section("\nPAPI, 300 times a second unless a rate is given");
  if (!papi_obstacle().empty()) listing.add("PAPI's presets", "", papi_obstacle());
  listing.add("papi::NAME", "any native event, such as papi::perf::TASK-CLOCK",
              counter_obstacle("task-clock"));
  for (const PapiEvent& event : papi_events()) {
    const bool is_preset = event.name.starts_with("PAPI_");
    if (!is_preset && !with_native) continue;
    listing.add(event.name, event.summary + (event.counter.empty() ? "; read at each sample" : ""),
                is_preset                 ? counter_obstacle(event.name)
                : !event.obstacle.empty() ? event.obstacle
                                          : papi_reading_obstacle(event.name));
  }
  if (detail == Detail::names) return listing.names();
  if (!with_native) return listing.finish() + "\n`sonde events --all` adds the native events.\n";
  listing.begin_section("\nNative events, by libpfm4's names");
  for (const NativeEvent& event : native_events())
    listing.add(event.name, event.summary, listed_obstacle(event.name));
  return listing.finish();
}

}  // namespace sonde::events
