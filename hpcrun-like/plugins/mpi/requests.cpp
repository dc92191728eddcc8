#include "hpcrun-like/plugins/mpi/requests.hpp"

#include <cstdlib>
#include <mutex>
#include <optional>

#include "hpcrun-like/base/word_map.hpp"
#include "hpcrun-like/plugins/support/ledger.hpp"
#include "hpcrun-like/plugins/support/spin_lock.hpp"

namespace sonde::runtime::mpi {
namespace {

using enum Parameter;

// Another thread may get the handle again before the completion has been noted here. So a handle has a list
// of these, the newest first.
struct Request {
  Request* earlier;
  std::uint64_t serial;
  bool is_persistent;
  bool is_active;
  bool has_send;
  CallSite* site;  // which gets the bytes received, or null
  Transfer transfer;
  Part part;
  Part send;  // of an exchange
  Part plan;  // of a persistent one
};

// One that ends unseen, as in a wait that fails, stays in its list.
constexpr std::size_t most_requests = 1 << 18;

constinit SpinLock lock;
constinit WordMap<Request*> known;
constinit Pool<Request> pool;
Request* spare = nullptr;
std::size_t made_count = 0;
std::atomic<bool> has_cancelled = false;

int request_count(const Call& call) { return call.has(count) ? call.number(count) : 1; }

// These three need the lock.
Request* add(Word handle) {
  Request** list = known.find_or_add(handle);
  if (list == nullptr) return nullptr;
  Request* added = spare;
  if (added != nullptr) {
    spare = added->earlier;
  } else if (made_count < most_requests && (added = pool.take()) != nullptr) {
    ++made_count;
  } else {
    if (*list == nullptr) known.erase(handle);
    return nullptr;
  }
  added->earlier = std::exchange(*list, added);
  added->serial = last_request_serial.load(std::memory_order_relaxed) + 1;
  last_request_serial.store(added->serial, std::memory_order_relaxed);
  return added;
}

Request* unlink(Word handle, Request** list, Request** link) {
  Request* unlinked = std::exchange(*link, (*link)->earlier);
  if (*list == nullptr) known.erase(handle);
  return unlinked;
}

void recycle(Request& ended) { ended.earlier = std::exchange(spare, &ended); }

// The newest up to `serial`, if it was active. Unless it is persistent, it is the caller's to recycle.
Request* take_completed(Word handle, std::uint64_t serial) {
  const std::lock_guard guard(lock);
  Request** list = known.find(handle);
  if (list == nullptr) return nullptr;
  Request** link = list;
  while (*link != nullptr && (*link)->serial > serial) link = &(*link)->earlier;
  if (*link == nullptr || !std::exchange((*link)->is_active, false)) return nullptr;
  return (*link)->is_persistent ? *link : unlink(handle, list, link);
}

// Null unless the handle is a persistent request's. Only its owner can end it.
Request* find_persistent(Word handle) {
  const std::lock_guard guard(lock);
  Request** list = known.find(handle);
  return list != nullptr && (*list)->is_persistent ? *list : nullptr;
}

}  // namespace

void add_request(const Outcome& outcome, const Transfer& transfer, Part& part) {
  const Function& function = outcome.call.function;
  const Word handle = outcome.abi.handle_at(outcome.call[request], 0);
  if (function.flow == Flow::send && outcome.abi.is_born_complete(handle))
    return outcome.operations.perform(part, 0);
  if (!function.is_persistent) outcome.operations.post(part);
  std::optional<Part> send;
  if (function.flow == Flow::exchange)
    outcome.operations.post(send.emplace(outcome.operations.send_of(outcome.call)));
  const std::lock_guard guard(lock);
  Request* added = add(handle);
  if (added == nullptr) return;
  added->is_persistent = function.is_persistent;
  added->is_active = !function.is_persistent;
  added->has_send = send.has_value();
  added->site = outcome.site;
  added->transfer = transfer;
  (function.is_persistent ? added->plan : added->part) = part;
  if (send) added->send = *send;
}

void start_requests(const Outcome& outcome) {
  for (int index = 0; index < request_count(outcome.call); ++index) {
    Request* started = find_persistent(outcome.abi.handle_at(outcome.call[requests], index));
    if (started == nullptr) continue;
    started->is_active = true;
    started->site = outcome.site;
    started->part = outcome.operations.start(started->plan);
    outcome.operations.post(started->part);
    if (outcome.site != nullptr) outcome.site->add_transfer(outcome.recording, started->transfer);
  }
}

void note_cancelling() { has_cancelled = true; }

void forget_request(Word handle) {
  const std::lock_guard guard(lock);
  if (Request** list = known.find(handle)) recycle(*unlink(handle, list, list));
}

std::optional<std::array<Part, 2>> peek_at_request(Word handle) {
  if (!lock.try_lock()) return std::nullopt;
  const std::lock_guard guard(lock, std::adopt_lock);
  Request** list = known.find(handle);
  if (list == nullptr) return std::nullopt;
  const Request& found = **list;
  return std::array{found.is_active ? found.part : Part(),
                    found.is_active && found.has_send ? found.send : Part()};
}

Completion::Completion(const Abi& abi, const Call& call, std::uint64_t last_serial)
    : last_serial_(last_serial) {
  if (request_count(call) <= 0 || call[requests] == 0) return;
  const auto size = static_cast<std::size_t>(request_count(call));
  handles_ = room_;
  if (size > few) {
    const InsideSonde inside;
    if ((handles_ = static_cast<Word*>(std::malloc(size * room_for_each))) == nullptr) return;
  }
  count_ = request_count(call);
  for (std::size_t index = 0; index < size; ++index) handles_[index] = abi.handle_at(call[requests], index);
  Word& given = call[call.has(status) ? status : statuses];
  if (given == abi.ignored_status) given = reinterpret_cast<Word>(handles_ + size);
  statuses_ = given;
}

Completion::~Completion() {
  if (handles_ != room_) std::free(handles_);
}

void Completion::finish(const Outcome& outcome) const {
  if (count_ == 0) return;
  const Call& call = outcome.call;
  const Flow flow = call.function.flow;
  const int done = flow == Flow::complete_all   ? count_
                   : flow == Flow::complete_any ? 1
                                                : *call.pointer<int>(completed);
  for (int nth = 0; nth < done; ++nth)
    complete(outcome, call.has(indices) ? call.pointer<int>(indices)[nth] : nth, nth);
}

void Completion::complete(const Outcome& outcome, int index, int status_index) const {
  if (index < 0 || index >= count_) return;  // MPI_UNDEFINED is negative
  Request* ended = take_completed(handles_[index], last_serial_);
  if (ended == nullptr) return;
  const Word status = statuses_ + status_index * outcome.abi.status_size;
  const bool receives = ended->transfer.awaits_status;
  const bool is_cancelled = receives && has_cancelled && was_cancelled(status);
  outcome.operations.complete(ended->part, status, is_cancelled);
  if (ended->has_send) outcome.operations.complete(ended->send, status, false);
  if (receives && !is_cancelled && ended->site != nullptr && outcome.recording) {
    if (CallSite* site = ended->site->in(outcome.recording))
      site->add_transfer(outcome.recording, {.in = bytes_in_status(outcome.abi, status)});
  }
  if (ended->is_persistent) return;
  const std::lock_guard guard(lock);
  recycle(*ended);
}

}  // namespace sonde::runtime::mpi
