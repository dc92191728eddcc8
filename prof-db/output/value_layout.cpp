#include "prof-db/output/value_layout.hpp"

#include <algorithm>

namespace sonde::prof {
namespace {

std::uint64_t size_of_records(const std::vector<FileFacts>& files) {
  std::uint64_t size = header_size(2) + sizeof(layout::Array) + sizeof(layout::Profile);
  for (const FileFacts& file : files) {
    for (const ProfileFacts& profile : file.profiles)
      size += sizeof(layout::Profile) + sizeof(layout::IdTuple) +
              profile.identifiers.size() * sizeof(layout::Identifier);
  }
  return size;
}

// A batch reads a slice of every profile. It should be large enough to make those reads worth their system
// calls, small enough for the caches and the budget, and leave work for every thread. But below the least
// slice, more threads would only make more reads.
std::uint64_t batch_size(const Job& job, const Census& census) {
  constexpr std::uint64_t good_slice = 4 << 10, least_slice = 1 << 10;
  constexpr std::uint64_t small_batch = 4 << 20;
  std::uint64_t total = 0;
  for (const BlockSize& size : census.profiles) total += size.values * sizeof(layout::ContextValue);
  const std::uint64_t workers = std::uint64_t{job.team.size()} * job.settings.threads;
  const std::uint64_t wanted =
      std::max(small_batch, std::min(census.profiles.size() * good_slice, total / workers / 2));
  const std::uint64_t shared = std::min(wanted, job.settings.memory / job.settings.threads);
  std::uint64_t size =
      std::min(std::max({shared, census.profiles.size() * least_slice, least_slice}), job.settings.memory);
  job.team.reduce(size, [](std::uint64_t& least, std::uint64_t other) { least = std::min(least, other); });
  job.team.broadcast(size);
  return size;
}

std::vector<Batch> make_batches(const Census& census, const Statistics& statistics,
                                std::uint32_t context_count, std::uint64_t limit) {
  Batch next{.offset = context_records + std::uint64_t{context_count} * sizeof(layout::Block)};
  std::vector<Batch> batches{next};
  std::uint64_t used = 0;
  while (next.context < context_count) {
    const Batch here = next;
    std::uint64_t values = 0;
    for (; next.series < census.series.size() && census.series[next.series].context == here.context;
         ++next.series) {
      values += census.series[next.series].length;
      for (const Statistic statistic : statistics.kept)
        next.summary.values +=
            is_stored(statistic, census.series[next.series], census.profiles.size()) ? 1 : 0;
    }
    next.summary.contexts += values > 0 ? 1 : 0;
    next.offset += context_block_size(values, next.series - here.series);
    ++next.context;

    // Beside its block, a context takes a record, a cursor for each series, and its part of the summary.
    const std::uint64_t needed =
        next.offset - here.offset + 2 * sizeof(layout::Block) +
        (next.summary.values - here.summary.values) * 2 * sizeof(layout::ProfileValue);
    if (used > 0 && used + needed > limit) {
      batches.push_back(here);
      used = 0;
    }
    used += needed;
  }
  batches.push_back(next);
  return batches;
}

}  // namespace

ValueLayout lay_out_values(const Job& job, const Collection& collection, const ContextTree& tree,
                           const Census& census) {
  std::uint64_t offset = size_of_records(collection.files);
  job.team.broadcast(offset);
  ValueLayout result;
  result.blocks.reserve(census.profiles.size() + 1);
  for (const BlockSize& size : census.profiles)
    result.blocks.push_back(std::exchange(offset, end_of_block(offset, size)));
  result.blocks.push_back(offset);
  const std::uint64_t size = batch_size(job, census);
  result.batches = make_batches(census, Statistics(job.settings, collection.metrics.measured.size()),
                                tree.nodes.size(), size);
  result.batches_at_once = std::clamp<std::uint64_t>(job.settings.memory / size, 1, job.settings.threads);
  return result;
}

}  // namespace sonde::prof
