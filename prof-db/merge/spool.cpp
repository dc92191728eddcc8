#include "prof-db/merge/spool.hpp"

#include <unistd.h>

namespace sonde::prof {
namespace {

std::uint64_t trace_offset(const SpooledProfile& profile) {
  return profile.offset + profile.value_count * sizeof(Value);
}

}  // namespace

Spool::Spool(const std::filesystem::path& path) : file_(path, SharedFile::Mode::create) {
  unlink(path.c_str());
}

SpooledProfile Spool::add(const Profile& profile) {
  const std::uint64_t size = std::span(profile.values).size_bytes() + std::span(profile.trace).size_bytes();
  const SpooledProfile spooled{size_.fetch_add(size), profile.values.size(), profile.trace.size(),
                               profile.trace_end};
  file_.write_all(spooled.offset, profile.values);
  file_.write_all(trace_offset(spooled), profile.trace);
  return spooled;
}

void Spool::read_values(const SpooledProfile& profile, std::vector<Value>& values) const {
  values.resize(profile.value_count);
  file_.read_all(profile.offset, values);
}

void Spool::read_trace(const SpooledProfile& profile, std::uint64_t first,
                       std::span<TracePoint> points) const {
  file_.read_all(trace_offset(profile) + first * sizeof(TracePoint), points);
}

}  // namespace sonde::prof
