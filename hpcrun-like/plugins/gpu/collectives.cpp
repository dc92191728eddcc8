#include "hpcrun-like/plugins/gpu/collectives.hpp"

#include <atomic>
#include <map>
#include <mutex>

#include "common/schema/hangs.hpp"
#include "hpcrun-like/runtime/device_api.hpp"

namespace sonde::gpu {
namespace {

namespace hangs = schema::hangs;
using schema::nccl::CollectiveRow;

// CUPTI holds back the records of kernels that have ended along with one that has not, so the oldest open
// collective is not known. The newest tells as much: it waits for every rank that has not launched it.
struct OpenCall {
  hangs::OpenCallRow* call = nullptr;
  hangs::AwaitedRow* awaited = nullptr;
  std::uint64_t correlation = 0;
};

struct Posted {
  std::map<std::uint64_t, Described> by_correlation;
  std::map<std::pair<runtime::Profile*, std::uint64_t>, OpenCall>
      open_calls;  // of a thread, on a communicator
  std::map<std::pair<std::uint64_t, std::uint32_t>, hangs::MemberRow*> members;  // by communicator and rank
};

constinit std::mutex posted_lock;
constinit Posted* posted = nullptr;  // never destroyed
constinit std::atomic<std::uint64_t> first_made_ns = 0;

void show_as_open(const Collective& collective, std::uint64_t correlation, runtime::Profile* profile,
                  runtime::Item launch) {
  constexpr auto library = static_cast<std::uint64_t>(hangs::Library::nccl);
  const std::uint64_t signature = signature_of(collective.last_operation);
  hangs::MemberRow*& member = posted->members[{collective.communicator, collective.rank}];
  OpenCall& open = posted->open_calls[{profile, collective.communicator}];
  if (member == nullptr) member = add_row<hangs::MemberRow>(profile);
  if (open.call == nullptr) open.call = add_row<hangs::OpenCallRow>(profile);
  if (open.awaited == nullptr) open.awaited = add_row<hangs::AwaitedRow>(profile);
  if (member == nullptr || open.call == nullptr || open.awaited == nullptr) return;
  const std::uint64_t now_ns = sonde_runtime_now().real_ns;
  open.correlation = correlation;
  *member = {library, collective.communicator, collective.ranks, collective.rank, collective.made, signature};
  *open.awaited = {now_ns,
                   static_cast<std::uint64_t>(hangs::Awaited::collective),
                   collective.communicator,
                   hangs::any,
                   signature,
                   collective.made - 1};
  *open.call = {.context = static_cast<std::uint64_t>(launch),
                .since_ns = now_ns,
                .library = library,
                .state = static_cast<std::uint64_t>(hangs::CallState::inside),
                .flags = hangs::needs_all | hangs::holds_up_rank};
}

}  // namespace

void note_communicator() {
  std::uint64_t none = 0;
  first_made_ns.compare_exchange_strong(none, sonde_runtime_now_ns());
}

std::uint64_t first_communicator_ns() { return first_made_ns; }

void post_collective(const Collective& collective, std::span<const Part> parts, std::uint64_t correlation,
                     runtime::Profile* profile, runtime::Item launch) {
  constexpr std::size_t most_posted = 1 << 16;  // their records may never come
  const std::lock_guard locked(posted_lock);
  if (posted == nullptr) {
    runtime::define_tables<CollectiveRow, hangs::MemberRow, hangs::OpenCallRow, hangs::AwaitedRow>();
    posted = new Posted;
  }
  if (posted->by_correlation.size() == most_posted)
    posted->by_correlation.erase(posted->by_correlation.begin());
  posted->by_correlation[correlation] = {collective, {parts.begin(), parts.end()}};
  if (collective.made != 0) show_as_open(collective, correlation, profile, launch);
}

std::optional<Described> take_collective(std::uint64_t correlation, bool has_ended) {
  const std::lock_guard locked(posted_lock);
  if (posted == nullptr) return std::nullopt;
  auto found = posted->by_correlation.extract(correlation);
  if (found.empty()) return std::nullopt;
  for (const auto& [key, open] : posted->open_calls) {
    if (has_ended && open.correlation == correlation) open.call->since_ns = 0;
  }
  return std::move(found.mapped());
}

void forget_collectives() {
  std::construct_at(&posted_lock);
  posted = nullptr;
  first_made_ns = 0;
}

}  // namespace sonde::gpu
