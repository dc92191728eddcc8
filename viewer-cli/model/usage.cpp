#include "viewer-cli/model/usage.hpp"

#include <algorithm>
#include <cmath>

#include "viewer-cli/model/spans.hpp"

namespace sonde::viewer {

UsageReading ProcessUsage::at(double time) const {
  const auto later = std::ranges::upper_bound(readings, time, {}, &UsageReading::time);
  if (later == readings.begin()) return readings.front();
  UsageReading reading = *std::prev(later);
  if (later == readings.end()) return reading;
  const double way = (time - reading.time) / (later->time - reading.time);
  for (const auto amount : {&UsageReading::time, &UsageReading::cpu_seconds, &UsageReading::read_bytes,
                            &UsageReading::written_bytes, &UsageReading::resident_bytes,
                            &UsageReading::anonymous_bytes, &UsageReading::mapped_bytes})
    reading.*amount = std::lerp(reading.*amount, (*later).*amount, way);
  return reading;
}

Usages::Usages(const Experiment& experiment)
    : experiment_(whole_run(experiment)),
      origin_ns_(experiment.timelines ? origin_ns(experiment) : 0),
      lanes_(experiment_.run.processes.size(), database::ProfileId::summary) {
  for (const Thread& thread : experiment_.run.threads) {
    if (!thread.process) continue;
    database::ProfileId& first = lanes_[*thread.process];
    if (first == database::ProfileId::summary || thread.profile < first) first = thread.profile;
  }
}

bool Usages::has(std::uint32_t process) const {
  return experiment_.timelines && experiment_.timelines->lane(lanes_[process]).reading_count > 0;
}

ProcessUsage Usages::of(std::uint32_t process) const {
  if (!experiment_.timelines) return {};
  const database::Lane lane = experiment_.timelines->lane(lanes_[process]);
  ProcessUsage usage{.memory_limit = static_cast<double>(lane.memory_limit.bytes),
                     .memory_group = lane.memory_limit.group};
  usage.readings.reserve(lane.readings.size());
  UsageReading last{.time = -1};
  for (std::size_t index = 0; index < lane.readings.size(); ++index) {
    constexpr double kib = 1024;
    const schema::timeline::Reading stored = lane.readings[index];
    const double time = seconds_since(origin_ns_, stored.time_ns);
    if (time <= last.time) continue;
    // Sonde's own part is read a moment after the whole, so an amount can seem to fall.
    last = {time,
            std::max(last.cpu_seconds, static_cast<double>(stored.cpu_ns) * 1e-9),
            std::max(last.read_bytes, static_cast<double>(stored.read_bytes)),
            std::max(last.written_bytes, static_cast<double>(stored.written_bytes)),
            stored.resident_kib * kib,
            stored.anonymous_kib * kib,
            static_cast<double>(stored.mapped_kib) * kib};
    usage.readings.push_back(last);
  }
  return usage;
}

std::vector<std::uint32_t> Usages::chosen(const Analysis& analysis) const {
  std::vector<bool> is_chosen(lanes_.size());
  for (const Thread* thread : analysis.threads()) {
    if (thread->process) is_chosen[*thread->process] = true;
  }
  std::vector<std::uint32_t> processes;
  for (std::uint32_t process = 0; process < is_chosen.size(); ++process) {
    if (is_chosen[process] && has(process)) processes.push_back(process);
  }
  return processes;
}

}  // namespace sonde::viewer
