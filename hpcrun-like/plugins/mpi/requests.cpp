#include "hpcrun-like/plugins/mpi/requests.hpp"

#include <cstdlib>
#include <mutex>

#include "hpcrun-like/handler/word_map.hpp"
#include "hpcrun-like/plugins/support/spin_lock.hpp"

namespace sonde::runtime::mpi {
namespace {

using enum Parameter;

struct Request {
  std::uint64_t serial;  // another thread may get the handle again before its completion has been noted here
  Transfer transfer;
  bool is_persistent;
  const Function* posted_by;  // null unless it is active and awaits its status
  Place posted_at;
};

constinit SpinLock lock;
constinit WordMap<Request> known;
std::uint64_t last_serial = 0;
std::atomic<bool> any_known = false;

int request_count(const Call& call) { return call.has(count) ? call.number(count) : 1; }

void erase(Word handle) {
  known.erase(handle);
  any_known.store(!known.empty(), std::memory_order_relaxed);
}

void post(Request& posted, const CallSite& site) {
  if (!posted.transfer.awaits_status) return;
  posted.posted_by = &site.function();
  posted.posted_at = site.place();
}

}  // namespace

void add_request(const Abi& abi, const Call& call, const Transfer& transfer, const CallSite* site) {
  const Word handle = abi.handle_at(call[request], 0);
  if (!call.function.is_persistent && (!transfer.awaits_status || site == nullptr))
    return forget_request(handle);
  const std::lock_guard guard(lock);
  Request* added = known.find_or_add(handle);
  if (added == nullptr) return;
  *added = {++last_serial, transfer, call.function.is_persistent};
  if (!added->is_persistent) post(*added, *site);
  any_known.store(true, std::memory_order_relaxed);
}

void start_requests(const Abi& abi, const Call& call, const CallSite& site) {
  for (int index = 0; index < request_count(call); ++index) {
    Transfer transfer;
    {
      const std::lock_guard guard(lock);
      Request* started = known.find(abi.handle_at(call[requests], index));
      if (started == nullptr) continue;
      post(*started, site);
      transfer = started->transfer;
    }
    site.add_transfer(transfer);
  }
}

void forget_request(Word handle) {
  if (!any_known.load(std::memory_order_relaxed)) return;
  const std::lock_guard guard(lock);
  erase(handle);
}

Completion::Completion(const Abi& abi, const Call& call) : abi_(abi), call_(call) {
  if (!any_known.load(std::memory_order_relaxed) || request_count(call) <= 0 || call[requests] == 0) return;
  const auto size = static_cast<std::size_t>(request_count(call));
  if (size > few) {
    const InsideSonde inside;
    if ((allocated_ = std::malloc(size * (sizeof(Receive) + largest_status))) == nullptr) return;
  }
  const std::span all(static_cast<Receive*>(size > few ? allocated_ : room_), size);
  {
    const std::lock_guard guard(lock);
    for (std::size_t index = 0; index < size; ++index) {
      const Word handle = abi.handle_at(call[requests], index);
      const Request* found = known.find(handle);
      all[index].handle = 0;
      if (found == nullptr || found->posted_by == nullptr) continue;
      all[index] = {handle, found->serial, found->posted_at, found->posted_by};
      receives_ = all;
    }
  }
  if (receives_.empty()) return;
  Word& given = call[call.has(status) ? status : statuses];
  if (given == abi.ignored_status) given = reinterpret_cast<Word>(all.data() + size);
  statuses_ = given;
}

Completion::~Completion() {
  if (allocated_ != nullptr) std::free(allocated_);
}

void Completion::finish(const Recording& recording) {
  if (receives_.empty() || (call_.has(flag) && *call_.pointer<int>(flag) == 0)) return;
  const Flow flow = call_.function.flow;
  const int done = flow == Flow::complete_all   ? request_count(call_)
                   : flow == Flow::complete_any ? 1
                                                : *call_.pointer<int>(completed);
  for (int nth = 0; nth < done; ++nth)
    complete(recording, call_.has(indices) ? call_.pointer<int>(indices)[nth] : nth, nth);
}

void Completion::complete(const Recording& recording, int index, int status_index) {
  if (index < 0 || receives_[index].handle == 0) return;  // MPI_UNDEFINED is negative
  const Receive& receive = receives_[index];
  {
    const std::lock_guard guard(lock);
    Request* found = known.find(receive.handle);
    if (found != nullptr && found->serial == receive.serial) {
      found->posted_by = nullptr;
      if (!found->is_persistent) erase(receive.handle);
    }
  }
  if (!recording) return;
  CallSite(recording, recording.item_for(receive.place), *receive.function)
      .add_transfer({.in = bytes_in_status(abi_, statuses_ + status_index * abi_.status_size)});
}

}  // namespace sonde::runtime::mpi
