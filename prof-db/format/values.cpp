// The parts of Database that read profile.db, cct.db and trace.db.
#include <algorithm>
#include <cmath>

#include "prof-db/format/database.hpp"

namespace sonde::database {
namespace {

// Values in groups, both sorted by their keys.
template <class Group, class Value>
class SparseBlock {
 public:
  SparseBlock(const CheckedFile& file, const layout::Block& block)
      : file_(file),
        groups_(file.records<Group>(block.groups, static_cast<decltype(Group::key)>(block.group_count))),
        values_(file.records<Value>(block.values, block.value_count)) {}

  std::size_t group_count() const { return groups_.size(); }
  auto key(std::size_t group) const { return groups_[group].key; }

  template <class Visit>
  void visit_group(std::size_t group, Visit visit) const {
    const std::uint64_t begin = groups_[group].content;
    const std::uint64_t end = group + 1 < groups_.size() ? groups_[group + 1].content : values_.size();
    if (begin > end || end > values_.size()) file_.fail("an index of values is out of order");
    for (std::uint64_t index = begin; index < end; ++index) {
      const Value value = values_[index];
      visit(value.key, value.content);
    }
  }

  template <class Visit>
  void visit_key(std::uint32_t wanted, Visit visit) const {
    const std::size_t group = groups_.partition_point([&](Group other) { return other.key < wanted; });
    if (group < groups_.size() && key(group) == wanted) visit_group(group, visit);
  }

 private:
  const CheckedFile& file_;
  Records<Group> groups_;
  Records<Value> values_;
};

using ProfileBlock = SparseBlock<layout::ProfileGroup, layout::ProfileValue>;
using ContextBlock = SparseBlock<layout::ContextGroup, layout::ContextValue>;

ContextId position_of(std::span<const ContextId> positions, std::uint32_t stored_id) {
  return stored_id < positions.size() ? positions[stored_id] : ContextId::none;
}

}  // namespace

std::optional<std::uint32_t> Profile::find(IdKind kind) const {
  for (const Identifier& identifier : identifiers) {
    if (identifier.kind == kind) return identifier.logical;
  }
  return std::nullopt;
}

Profile Database::profile(ProfileId id) const {
  if (index_of(id) >= profiles_.size()) return {};
  const layout::Profile record = profiles_[index_of(id)];
  Profile profile{.is_summary = id == ProfileId::summary || (record.flags & layout::profile_is_summary) != 0};
  if (record.identifiers == 0) return profile;
  const auto tuple = profile_file_.read<layout::IdTuple>(record.identifiers);
  if (tuple.count > 255) profile_file_.fail("a profile has more than 255 identifiers");
  const auto parts =
      profile_file_.records<layout::Identifier>(record.identifiers + sizeof tuple, tuple.count);
  profile.identifiers.reserve(parts.size());
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const layout::Identifier part = parts[index];
    profile.identifiers.push_back({part.kind < id_kinds_.size() ? id_kinds_[part.kind] : IdKind::other,
                                   (part.flags & layout::identifier_is_physical) != 0, part.logical,
                                   part.physical});
  }
  return profile;
}

layout::Block Database::block_of(ProfileId profile) const {
  return index_of(profile) < profiles_.size() ? profiles_[index_of(profile)].block : layout::Block{};
}

template <class Visit>
void Database::walk_profile(ProfileId profile, Visit visit) const {
  const ProfileBlock block(profile_file_, block_of(profile));
  for (std::size_t group = 0; group < block.group_count(); ++group) {
    const ContextId context = position_of(positions_, block.key(group));
    block.visit_group(group, [&](std::uint16_t id, double value) {
      if (context != ContextId::none) visit(context, id_at<InstanceId>(id), value);
    });
  }
}

void Database::for_each_value(ProfileId profile,
                              const std::function<void(ContextId, InstanceId, double)>& visit) const {
  walk_profile(profile, std::cref(visit));
}

void Database::add_values(ProfileId profile, InstanceId id, std::span<double> sums) const {
  walk_profile(profile, [&](ContextId context, InstanceId found, double value) {
    if (found == id) sums[index_of(context)] += value;
  });
}

double Database::value(ProfileId profile, ContextId context, InstanceId id) const {
  double result = 0;
  ProfileBlock(profile_file_, block_of(profile))
      .visit_key(contexts_[index_of(context)].stored_id, [&](std::uint16_t found, double value) {
        if (found == index_of(id)) result = value;
      });
  return result;
}

// The summary profile lies as the others do. Only its ids mean something else.
std::vector<double> Database::summary_values(SummaryId id) const {
  std::vector<double> values(contexts_.size());
  add_values(ProfileId::summary, id_at<InstanceId>(index_of(id)), values);
  return values;
}

double Database::summary_value(ContextId context, SummaryId id) const {
  return value(ProfileId::summary, context, id_at<InstanceId>(index_of(id)));
}

std::vector<ProfileValue> Database::values_at(ContextId context, InstanceId id) const {
  std::vector<ProfileValue> values;
  const std::uint32_t stored_id = contexts_[index_of(context)].stored_id;
  if (stored_id >= context_blocks_.size()) return values;
  ContextBlock(cct_, context_blocks_[stored_id])
      .visit_key(index_of(id), [&](std::uint32_t profile, double value) {
        if (profile >= profiles_.size()) cct_.fail("a value belongs to no profile");
        values.push_back({id_at<ProfileId>(profile), value});
      });
  return values;
}

Statistics Database::statistics(ContextId context, InstanceId id) const {
  const std::vector<ProfileValue> values = values_at(context, id);
  if (values.empty()) return {};
  const std::size_t count = std::max(thread_count_, values.size());
  const std::size_t zeros = count - values.size();
  Statistics result;
  if (zeros == 0) result.min = result.max = values.front().value;
  for (const auto& [profile, value] : values) {
    result.sum += value;
    result.min = std::min(result.min, value);
    result.max = std::max(result.max, value);
  }
  result.mean = result.sum / static_cast<double>(count);
  double squares = static_cast<double>(zeros) * result.mean * result.mean;
  for (const auto& [profile, value] : values) squares += (value - result.mean) * (value - result.mean);
  result.deviation = std::sqrt(squares / static_cast<double>(count));
  return result;
}

Trace Database::trace(ProfileId profile) const {
  if (index_of(profile) >= trace_of_profile_.size() || trace_of_profile_[index_of(profile)] == no_index)
    return {};
  const layout::Trace record = traces_[trace_of_profile_[index_of(profile)]];
  const std::uint64_t count = (record.end - record.begin) / sizeof(layout::TraceRecord);
  return {trace_file_.records<layout::TraceRecord>(record.begin, count), positions_};
}

TracePoint Trace::operator[](std::size_t index) const {
  const layout::TraceRecord record = records_[index];
  const ContextId context = position_of(positions_, record.context);
  return {record.time_ns, context == ContextId::none ? ContextId::root : context};
}

std::size_t Trace::count_until(std::uint64_t time_ns) const {
  return records_.partition_point([&](layout::TraceRecord record) { return record.time_ns <= time_ns; });
}

}  // namespace sonde::database
