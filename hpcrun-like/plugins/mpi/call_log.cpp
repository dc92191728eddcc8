#include "hpcrun-like/plugins/mpi/call_log.hpp"

#include <memory>
#include <mutex>
#include <utility>

#include "hpcrun-like/plugins/support/spin_lock.hpp"

namespace sonde::runtime::mpi {
namespace {

using measurement::MpiWindowsRecord;
using measurement::RecordTag;

// Between two calls, once room is scarce. Otherwise a window of a slow program would hold few of its steps.
constexpr std::uint32_t few_samples = 32;

constinit SpinLock lock;
constinit WindowStore store;
constinit std::atomic<MpiWindowsRecord*> record = nullptr;
constinit std::uint64_t paused_at_begin_ns = 0;

WindowStore::Slot add_slot() {
  const PlacedRecord added = sonde_runtime_add_process_record(RecordTag::mpi_chunk, sizeof(MpiChunk));
  return {static_cast<MpiChunk*>(added.body), added.block};
}

// The lock is held.
void advance(std::uint64_t now_ns) {
  store.advance(now_ns);
  if (const Span window = store.last_window(); store.is_thinned())
    sonde_runtime_note_windows(store.length_of_windows_ns(), window.from_ns, window.to_ns);
  Span& application = record.load()->application;
  application.to_ns = std::max(application.to_ns, now_ns);
}

}  // namespace

void begin_windows(int rank, int size, Instant now) {
  if (!sonde_runtime_is_measuring() || size == 0) return;
  const std::lock_guard guard(lock);
  if (record != nullptr) return;
  const PlacedRecord placed =
      sonde_runtime_add_process_record(RecordTag::mpi_windows, sizeof(MpiWindowsRecord));
  auto* added = static_cast<MpiWindowsRecord*>(placed.body);
  if (added == nullptr) return;
  *added = {static_cast<std::uint32_t>(rank), static_cast<std::uint32_t>(size), {now.real_ns, now.real_ns}};
  store.begin(added->strata, &add_slot, now.real_ns);
  paused_at_begin_ns = now.paused_ns();
  record = added;
}

// If measurement is off, the record ends with the last call that was measured.
void end_windows(const Recording& recording, Instant now) {
  CallLog* log = recording ? CallLog::of(recording) : nullptr;
  if (log == nullptr) return;
  log->begin_call(now);
  log->add_samples_before(now.real_ns);
  const std::lock_guard guard(lock);
  advance(now.real_ns);
  record.load()->is_finalized = 1;
}

void make_way_for_trees() {
  // With no record, the child of a fork would not get a new lock.
  if (record == nullptr || store.is_cut_down() || !sonde_runtime_are_trees_large()) return;
  if (const std::unique_lock guard(lock, std::try_to_lock); guard) store.cut_down(&sonde_runtime_retire);
}

void forget_windows() {
  CallLog::own = nullptr;
  if (record.exchange(nullptr) == nullptr) return;
  std::construct_at(&lock);
  std::construct_at(&store);
}

void count_loss(std::uint64_t Losses::* count) {
  if (MpiWindowsRecord* kept = record) __atomic_fetch_add(&(kept->losses.*count), 1, __ATOMIC_RELAXED);
}

CallLog* CallLog::make(const Recording& recording) {
  if (record == nullptr) return nullptr;
  RecentSamples*& attached = recording.recent_samples();
  if (attached == nullptr) {
    void* memory = map_memory(sizeof(CallLog));
    if (memory == nullptr) return nullptr;
    auto* log = new (memory) CallLog;
    log->profile_ = recording.place_of(Item::root).profile;
    log->last_exit_ns_ = record.load()->application.from_ns;
    log->paused_ns_ = paused_at_begin_ns;
    attached = log;
  }
  return own = static_cast<CallLog*>(attached);
}

bool CallLog::is_kept(Span span) {
  if (span.to_ns <= verdict_.until_ns) [[likely]]
    return verdict_.is_kept;
  const std::lock_guard guard(lock);
  advance(span.to_ns - 1);
  verdict_ = store.verdict_at(span.to_ns - 1);
  return store.keeps_any_of(span);
}

bool CallLog::change_chunk() {
  const std::lock_guard guard(lock);
  if (slot_ != nullptr) WindowStore::close(*slot_, {chunk_from_ns_, adding_.to_ns});
  slot_ = store.open(profile_, slot_ != nullptr ? chunk_->serial : 0);
  last_call_ = nullptr;
  verdict_ = {};  // the window may have shrunk
  if (slot_ == nullptr) {
    used_ = MpiChunk::capacity;
    return false;
  }
  chunk_ = slot_->chunk;
  chunk_from_ns_ = adding_.from_ns;
  used_ = 0;
  return true;
}

void CallLog::add_pause(Instant until) {
  paused_ns_ = until.paused_ns();
  clear();
  add_call({last_exit_ns_, 0}, until, Item::root, CallKind::paused, false);
}

// Later ones fell in the call.
void CallLog::add_samples_before(std::uint64_t entry_ns) {
  for (const Sample& sample : all()) {
    const Span instant{sample.time_ns, sample.time_ns + 1};
    if (sample.time_ns >= entry_ns || !is_kept(instant)) continue;
    adding_ = instant;
    append(measurement::MpiSampleEntry{.is_blocked = sample.is_blocked,
                                       .item = static_cast<std::uint32_t>(sample.item),
                                       .time_ns = sample.time_ns,
                                       .weight_ns = sample.weight_ns});
  }
  clear();
  const std::lock_guard guard(lock);
  if (store.is_thinned()) set_limit(few_samples);
}

// A signal or the scheduler may come between two polls. A loop that works between them does not get far on
// that allowance.
bool CallLog::goes_on_polling(std::uint64_t entry_ns) {
  const std::uint64_t gap_ns = entry_ns - std::min(entry_ns, last_exit_ns_);
  if (gap_ns <= schema::mpi::poll_gap_ns) return true;
  interrupted_ns_ += gap_ns;
  return interrupted_ns_ <= (entry_ns - polling_since_ns_) / 2;
}

// They stand as one call at the end of their stretch. The rest of that is the program's own.
[[gnu::noinline]] void CallLog::place_untimed_polls(std::uint64_t until_ns) {
  const Untimed polls = std::exchange(untimed_, {});
  const std::uint64_t from_ns = std::max(until_ns - polls.ns, last_exit_ns_);
  if (from_ns < until_ns)
    add_call({from_ns, 0}, {until_ns, 0}, polls.item, polls.kind, polls.kind == CallKind::poll);
}

bool CallLog::add_call(Instant start, Instant end, Item item, CallKind kind, bool can_end_polls) {
  if (untimed_.ns != 0) [[unlikely]]
    place_untimed_polls(start.real_ns);
  const bool is_joined = polling_since_ns_ != 0 && can_end_polls && goes_on_polling(start.real_ns);
  if (!is_joined && !all().empty()) add_samples_before(start.real_ns);
  clear();
  const MpiCallEntry call{.kind = kind,
                          .item = static_cast<std::uint32_t>(item),
                          .entry_ns = is_joined ? polling_since_ns_ : start.real_ns,
                          .exit_ns = end.real_ns};
  if (!is_joined) interrupted_ns_ = 0;
  polling_since_ns_ = kind == CallKind::poll ? call.entry_ns : 0;
  last_exit_ns_ = end.real_ns;
  const bool is_in_window = is_kept({start.real_ns, end.real_ns + 1});
  if (is_joined && last_call_ != nullptr) {
    adding_ = {call.entry_ns, call.exit_ns + 1};
    *last_call_ = call;
    return true;
  }
  last_call_ = nullptr;
  if (!is_in_window) return false;
  adding_ = {call.entry_ns, call.exit_ns + 1};
  last_call_ = append(call);
  if (last_call_ == nullptr) count_loss(&Losses::unrecorded);
  return last_call_ != nullptr;
}

}  // namespace sonde::runtime::mpi
