#pragma once

#include <cstdint>
#include <vector>

#include "prof-db/merge/propagate.hpp"

namespace sonde::prof {

struct BlockSize {
  std::uint64_t values = 0;
  std::uint64_t contexts = 0;
};

// The values of one metric and scope at one context, over all profiles.
struct Series {
  std::uint32_t context = 0;
  std::uint32_t id = 0;
  std::uint32_t length = 0;
};

// How many values each profile and each context has. From that follows the place of every byte of profile.db
// and cct.db, so any thread of any rank can write any part.
struct Census {
  std::vector<BlockSize> profiles;  // the whole job's
  std::vector<Series> series;       // by context and id
};

Census take_census(const Job& job, const Collection& collection, const ContextTree& tree);

}  // namespace sonde::prof
