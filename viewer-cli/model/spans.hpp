#pragma once

// Where each thread and GPU stream was at each moment: by its timeline, which every run of Sonde's has, or by
// its trace. Times are seconds since the run began.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "prof-db/format/database.hpp"
#include "prof-db/format/timelines.hpp"
#include "viewer-cli/model/experiment.hpp"

namespace sonde::viewer {

// The experiment itself, unless it is of one stretch.
inline const Experiment& whole_run(const Experiment& experiment) {
  return experiment.whole ? *experiment.whole : experiment;
}
const Experiment& whole_run(const Experiment&& temporary) = delete;
// Whether the database has timelines or traces.
bool has_history(const Experiment& experiment);
// When the run began, in nanoseconds since 1970.
std::uint64_t origin_ns(const Experiment& experiment);

inline double seconds_since(std::uint64_t origin_ns, std::uint64_t time_ns) {
  return static_cast<double>(static_cast<std::int64_t>(time_ns - origin_ns)) * 1e-9;
}

struct TimeSpan : Stretch {
  static constexpr double rounding = 1e-10;  // what is shorter is an error of arithmetic

  database::ContextId context = database::ContextId::root;
  std::optional<schema::TimePart> part;  // a trace does not tell it
};

// One thread's timeline or trace, as steps in order of time. The root means that nothing ran.
class Track {
 public:
  std::size_t size() const;
  TimeSpan operator[](std::size_t step) const;
  // How many have begun by that time.
  std::size_t count_until(double time) const;
  // The time between two sightings.
  double resolution() const;

 private:
  friend class TimeSpans;

  database::Trace trace_;
  database::Records<schema::timeline::Point> points_;
  std::uint64_t origin_ns_ = 0;
  std::size_t context_count_ = 0;
  Stretch life_;  // of the process
  double cell_ = 0;
};

class TimeSpans {
 public:
  // What to read if the run has both. A trace has every sample. A timeline is quick to read, knows the parts
  // of wall time, and has the waits that a trace of CPU time leaves out.
  enum class Preference : std::uint8_t { timeline, trace };

  // Throws Error unless has_history(experiment). An experiment of one stretch stands for its whole run.
  explicit TimeSpans(const Experiment& experiment, Preference preference = Preference::timeline);

  double duration() const { return duration_; }
  Stretch life(const Process& process) const;
  Track track(const Thread& thread) const;
  bool has(const Thread& thread) const { return track(thread).size() > 0; }
  double resolution(const Thread& thread) const { return track(thread).resolution(); }

  // In order, cut to the stretch, and without the time in which nothing ran.
  void for_each(const Thread& thread, Stretch stretch,
                const std::function<void(const TimeSpan&)>& visit) const;
  // Divides a span's seconds among the parts of wall time. A trace's go by its context's in the whole run.
  void divide(const TimeSpan& span, const std::function<void(schema::TimePart, double seconds)>& visit) const;

 private:
  struct PartShares;

  const Experiment& experiment_;
  bool reads_traces_ = false;
  std::uint64_t origin_ns_ = 0;
  double duration_ = 0;
  std::shared_ptr<PartShares> shares_;
};

}  // namespace sonde::viewer
