#include "hpcrun-like/handler/locks.hpp"

#include <pthread.h>

#include <algorithm>

#include "common/schema/system.hpp"
#include "hpcrun-like/base/system.hpp"
#include "hpcrun-like/store/rows.hpp"

namespace sonde::runtime {
namespace {

constexpr std::uint64_t listed_for_ns = 250'000'000;

struct Listing {
  std::atomic<std::uintptr_t> address;
  std::atomic<std::uint64_t> until_ns;
};

// Each one costs a sample a system call.
constinit Listing listings[4]{};

}  // namespace

void list_awaited_mutex(std::uintptr_t address, std::uint64_t now) {
  Listing* listing = std::ranges::min_element(listings, {}, [&](const Listing& other) -> std::uint64_t {
    return other.address == address ? 0 : other.until_ns + 1;
  });
  listing->address = address;
  listing->until_ns = now + listed_for_ns;
}

// The mutex may have been freed since.
bool holds_awaited_mutex(int thread_id, std::uint64_t now) {
  return std::ranges::any_of(listings, [&](const Listing& listing) {
    pthread_mutex_t mutex{};
    return now < listing.until_ns && copy_memory(thread_id, listing.address, &mutex, sizeof mutex) &&
           mutex.__data.__lock == contended_mutex && mutex.__data.__owner == thread_id;
  });
}

void charge_holding(Thread& thread, Item item, std::uint64_t ns) {
  if (item == Item::lost) return;
  if (auto* row = row_at<schema::system::HoldRow>(thread.profile, item)) row->ns += ns;
}

}  // namespace sonde::runtime
