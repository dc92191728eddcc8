#include "prof-db/format/timelines.hpp"

#include "common/error.hpp"
#include "prof-db/format/database.hpp"
#include "prof-db/format/parts.hpp"

namespace sonde::database {

using schema::timeline::Point;
using schema::timeline::Reading;

std::optional<Timelines> Timelines::open(const Database& database) {
  const std::filesystem::path path = database.directory() / timelines_file_name;
  std::error_code error;
  if (!exists(path, error) && !error) return std::nullopt;
  MappedFile mapping(path);
  Timelines timelines(CheckedFile(path, mapping.bytes()));
  check_part(database.tables(), timelines_file_name, timelines.file_);
  timelines.mapping_.emplace(std::move(mapping));
  return timelines;
}

Timelines::Timelines(CheckedFile file) : file_(std::move(file)) {
  if (!file_.text(0, file_.size()).starts_with(timelines_magic)) file_.fail("it does not start as it should");
  const auto header = file_.read<TimelinesHeader>(timelines_magic.size());
  if (header.version != TimelinesHeader().version) {
    throw Error(file_.name() + " has format " + std::to_string(header.version) +
                ", and this Sonde reads format 1; use a newer Sonde");
  }
  offsets_ = file_.records<std::uint64_t>(timelines_magic.size() + sizeof header, header.lane_count);
}

Lane Timelines::lane(ProfileId profile) const {
  const std::size_t index = index_of(profile) - std::size_t{1};
  if (index >= offsets_.size() || offsets_[index] == 0) return {};
  const auto header = file_.read<LaneHeader>(offsets_[index]);
  const std::uint64_t readings = offsets_[index] + sizeof header;
  if (header.point_count > 0 && header.cell_ns == 0) file_.fail("a timeline takes no time");
  return {header, file_.records<Reading>(readings, header.reading_count),
          file_.records<Point>(readings + header.reading_count * sizeof(Reading), header.point_count)};
}

}  // namespace sonde::database
