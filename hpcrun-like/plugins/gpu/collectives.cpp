#include "hpcrun-like/plugins/gpu/collectives.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "common/schema/hangs.hpp"

namespace sonde::gpu {
namespace {

namespace hangs = schema::hangs;
using schema::nccl::CollectiveRow;
using schema::nccl::SampleRow;

// CUPTI holds back the records of kernels that have ended along with one that has not, so the oldest open
// collective is not known. The newest tells as much: it waits for every rank that has not launched it.
struct OpenCall {
  hangs::OpenCallRow* call = nullptr;
  hangs::AwaitedRow* awaited = nullptr;
  std::uint64_t correlation = 0;
};

struct Posted {
  std::map<std::uint64_t, Collective> by_correlation;
  std::map<std::pair<runtime::Profile*, std::uint64_t>, OpenCall>
      open_calls;  // of a thread, on a communicator
  std::map<std::pair<std::uint64_t, std::uint32_t>, hangs::MemberRow*> members;  // by communicator and rank
};

constinit std::mutex posted_lock;
constinit Posted* posted = nullptr;  // never destroyed

template <class Row>
Row* add_row(runtime::Profile* profile) {
  const std::array<std::uint64_t, Row::number_names.size()> zeros{};
  return reinterpret_cast<Row*>(
      sonde_runtime_add_row(profile, runtime::table_id<Row>, zeros.data(), zeros.size(), nullptr, 0));
}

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

std::uint64_t key_of(const Collective& collective) {
  std::uint64_t hash = collective.communicator;
  for (const std::uint64_t word : {static_cast<std::uint64_t>(collective.operation), collective.number}) {
    hash = (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 29) * 0xd6e8feb86659fd93;
  }
  return hash >> 1;
}

}  // namespace

void post_collective(const Collective& collective, std::uint64_t correlation, runtime::Profile* profile,
                     runtime::Item launch) {
  constexpr std::size_t most_posted = 1 << 16;  // their records may never come
  const std::lock_guard locked(posted_lock);
  if (posted == nullptr) {
    runtime::define_tables<CollectiveRow, SampleRow, hangs::MemberRow, hangs::OpenCallRow,
                           hangs::AwaitedRow>();
    posted = new Posted;
  }
  if (posted->by_correlation.size() == most_posted)
    posted->by_correlation.erase(posted->by_correlation.begin());
  posted->by_correlation[correlation] = collective;
  if (collective.made != 0) show_as_open(collective, correlation, profile, launch);
}

std::optional<Collective> take_collective(std::uint64_t correlation, bool has_ended) {
  const std::lock_guard locked(posted_lock);
  if (posted == nullptr) return std::nullopt;
  const auto found = posted->by_correlation.extract(correlation);
  if (found.empty()) return std::nullopt;
  for (const auto& [key, open] : posted->open_calls) {
    if (has_ended && open.correlation == correlation) open.call->since_ns = 0;
  }
  return found.mapped();
}

void forget_collectives() {
  std::construct_at(&posted_lock);
  posted = nullptr;
}

void CollectiveLog::add(runtime::Profile* profile, runtime::Item kernel, const Collective& collective,
                        std::uint64_t ns) {
  const auto context = static_cast<std::uint64_t>(kernel);
  const auto operation = static_cast<std::uint64_t>(collective.operation);
  if (auto* row = runtime::find_row<CollectiveRow>(profile, {context, collective.communicator, operation})) {
    row->ranks = collective.ranks;
    ++row->count;
    row->bytes += collective.bytes;
    row->ns += ns;
  }
  if (!needs_all(collective.operation)) return;
  const SampleRow sample{context, collective.communicator, operation, key_of(collective), ns};
  if (samples_.size() < most_samples) {
    auto* row = add_row<SampleRow>(profile);
    if (row == nullptr) return;
    samples_.push_back(row);
  } else if (sample.key < samples_.front()->key) {
    std::ranges::pop_heap(samples_, {}, &SampleRow::key);
  } else {
    return;
  }
  *samples_.back() = sample;
  std::ranges::push_heap(samples_, {}, &SampleRow::key);
}

}  // namespace sonde::gpu
