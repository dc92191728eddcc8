// Where every value lies in profile.db and cct.db.
//
// profile.db has the header, the profiles' records and identifiers, each profile's block, and the summary's.
// cct.db has the header, the contexts' records, and each context's block. A block is values and then their
// index.
#pragma once

#include <cstdint>
#include <vector>

#include "prof-db/merge/census.hpp"
#include "prof-db/output/framing.hpp"
#include "prof-db/output/statistics.hpp"

namespace sonde::prof {

// The start of a range of contexts whose part of cct.db is made in memory at once.
struct Batch {
  std::uint32_t context = 0;
  std::size_t series = 0;
  std::uint64_t offset = 0;  // in cct.db
  BlockSize summary;         // of the contexts before it
};

// Where a batch starts in one profile's block. The scratch file of cuts has a row of these for each profile.
struct Cut {
  std::uint64_t values = 0;
  std::uint64_t groups = 0;
};

struct ValueLayout {
  std::vector<std::uint64_t> blocks;  // in profile.db: each profile's, and last the summary's
  std::vector<Batch> batches;         // and one more, for the end
  unsigned batches_at_once = 1;       // that fit this process's budget

  const BlockSize& summary_size() const { return batches.back().summary; }
};

inline constexpr std::uint64_t context_records = header_size(1) + sizeof(layout::Array);

constexpr std::uint64_t index_of_block(std::uint64_t block, const BlockSize& size) {
  return aligned(block + size.values * sizeof(layout::ProfileValue), 4);
}

constexpr std::uint64_t end_of_block(std::uint64_t block, const BlockSize& size) {
  return index_of_block(block, size) + size.contexts * sizeof(layout::ProfileGroup);
}

constexpr std::uint64_t context_block_size(std::uint64_t values, std::uint64_t series) {
  return aligned(values * sizeof(layout::ContextValue) + series * sizeof(layout::ContextGroup), 4);
}

// Zeros are not stored, and the least value is 0 if a profile has none.
constexpr bool is_stored(Statistic statistic, const Series& series, std::size_t profile_count) {
  return statistic != Statistic::min || series.length == profile_count;
}

ValueLayout lay_out_values(const Job& job, const Collection& collection, const ContextTree& tree,
                           const Census& census);

}  // namespace sonde::prof
