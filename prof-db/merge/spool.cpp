#include "prof-db/merge/spool.hpp"

#include <unistd.h>

#include "prof-db/format/timelines.hpp"
#include "prof-db/support/records.hpp"

namespace sonde::prof {
namespace {

std::uint64_t trace_offset(const SpooledProfile& profile) {
  return profile.offset + profile.value_count * sizeof(Value);
}

std::uint64_t lane_offset(const SpooledProfile& profile) {
  return trace_offset(profile) + profile.trace_length * sizeof(TracePoint);
}

std::string lane_bytes(const TimelineLane& lane) {
  std::string bytes;
  if (lane.timeline.points.empty() && lane.readings.empty()) return bytes;
  append_record(bytes, database::LaneHeader{
                           lane.timeline.cell_ns, static_cast<std::uint32_t>(lane.timeline.points.size()),
                           static_cast<std::uint32_t>(lane.readings.size()), lane.memory_limit});
  bytes += as_text(std::as_bytes(std::span(lane.readings)));
  bytes += as_text(std::as_bytes(std::span(lane.timeline.points)));
  return bytes;
}

}  // namespace

Spool::Spool(const std::filesystem::path& path) : file_(path, SharedFile::Mode::create) {
  unlink(path.c_str());
}

SpooledProfile Spool::add(const Profile& profile) {
  const std::string lane = lane_bytes(profile.lane);
  const std::uint64_t size =
      std::span(profile.values).size_bytes() + std::span(profile.trace).size_bytes() + lane.size();
  const SpooledProfile spooled{size_.fetch_add(size), profile.values.size(), profile.trace.size(),
                               profile.trace_end, lane.size()};
  file_.write_all(spooled.offset, profile.values);
  file_.write_all(trace_offset(spooled), profile.trace);
  file_.write_all(lane_offset(spooled), lane);
  return spooled;
}

void Spool::add_derived(SpooledProfile& profile, std::span<const Value> values) {
  profile.derived_offset = size_.fetch_add(values.size_bytes());
  profile.derived_count = values.size();
  file_.write_all(profile.derived_offset, values);
}

void Spool::read_values(const SpooledProfile& profile, std::vector<Value>& values) const {
  values.resize(profile.value_count + profile.derived_count);
  file_.read_all(profile.offset, std::span(values).first(profile.value_count));
  file_.read_all(profile.derived_offset, std::span(values).subspan(profile.value_count));
}

void Spool::read_trace(const SpooledProfile& profile, std::uint64_t first,
                       std::span<TracePoint> points) const {
  file_.read_all(trace_offset(profile) + first * sizeof(TracePoint), points);
}

void Spool::read_lane(const SpooledProfile& profile, std::span<char> bytes) const {
  file_.read_all(lane_offset(profile), bytes);
}

}  // namespace sonde::prof
