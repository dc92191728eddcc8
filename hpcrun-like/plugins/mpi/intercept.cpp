// -e MPI: what happens around each call.
#include "hpcrun-like/plugins/mpi/missing.hpp"
#include "hpcrun-like/plugins/mpi/requests.hpp"

namespace sonde::runtime::mpi {
namespace {

using enum Parameter;

// The frame of the call that this thread is in. Calls beneath it are the library's own, or another tool's,
// and are not counted again. A flag would stay set if an error handler threw an exception.
constinit thread_local const void* outermost_frame = nullptr;

// Those that the call is about to clear.
void forget_handles(const Abi& abi, const Call& call) {
  if (call.function.flow == Flow::free_request && call[requests] != 0) {
    forget_request(abi.handle_at(call[requests], 0));
  } else if (call.function.flow == Flow::free_group && call.words[0] != 0) {
    forget_group(abi.handle_at(call.words[0], 0));
  }
}

// MPI_Init, MPI_Finalize and MPI_Pcontrol bound the application's time, and are no part of it.
int run_environment_call(const Call& call, void* next) {
  if (call.function.flow != Flow::begin) {
    if (const Recording recording; recording) note_progress(recording, sonde_runtime_active_ns());
  }
  const int result = pass_on(next, call.words);
  if (call.function.flow == Flow::control) {
    if (call.number(count) == 0) sonde_api_stop();
    if (call.number(count) == 1) sonde_api_start();
  } else if (call.function.flow == Flow::begin && result == 0) {
    const Recording recording;
    if (const Abi* abi = find_abi()) learn_world(*abi);
    const std::uint64_t now = sonde_runtime_active_ns();
    begin_application(now);
    if (recording) note_progress(recording, now);
  }
  return result;
}

// Returns the bytes that the call's count states.
std::uint64_t follow_data(const Abi& abi, const Call& call, const CallSite* site) {
  if (call.function.flow == Flow::start && site != nullptr) start_requests(abi, call, *site);
  const bool is_persistent = call.function.is_persistent;
  Transfer transfer = site != nullptr || is_persistent ? transfer_of(abi, call) : Transfer{};
  if (call.has(request)) {
    add_request(abi, call, transfer, site);
  } else if (transfer.awaits_status) {
    transfer.in = bytes_in_status(abi, call[status]);
  }
  if (site == nullptr || is_persistent) return 0;
  site->add_transfer(transfer);
  return transfer.stated;
}

// If the call succeeds, `follow(recording)` runs, and its data is followed unless `data_abi` is null.
template <class Follow>
int run_timed(const Call& call, void* next, const Abi* data_abi, Follow follow) {
  const std::uint64_t start = sonde_runtime_active_ns();
  const int result = pass_on(next, call.words);
  const std::uint64_t end = std::max(start, sonde_runtime_active_ns());

  const Recording recording;
  const bool has_data = result == 0 && data_abi != nullptr;
  if (result == 0) follow(recording);
  if (recording) {
    const CallSite site(recording, recording.here(next), call.function);
    site.add_call(start, end, has_data ? follow_data(*data_abi, call, &site) : 0);
  } else if (has_data) {
    follow_data(*data_abi, call, nullptr);
  }
  return result;
}

int run_measured_call(const Call& call, void* next) {
  const Abi* abi = find_abi();
  if (abi != nullptr && call.has(requests) && (call.has(status) || call.has(statuses))) {
    Completion completion(*abi, call);
    return run_timed(call, next, nullptr, [&](const Recording& recording) { completion.finish(recording); });
  }
  std::uint64_t own_status[3] = {};
  if (abi != nullptr && call.has(status) && call[status] == abi->ignored_status)
    call[status] = reinterpret_cast<Word>(own_status);
  return run_timed(call, next, abi, [](const Recording& /*recording*/) {});
}

}  // namespace

int intercept(Symbol& symbol, Words& words) {
  void* next = symbol.next.load(std::memory_order_relaxed);
  if (next == nullptr) [[unlikely]] {
    const InsideSonde inside;
    symbol.next = next = find_function(symbol.name);
  }
  if (next == nullptr) return stand_in_for(symbol, words);

  const Call call{symbol.function, symbol.has_wide_counts, words};
  const Flow flow = symbol.function.flow;
  if (flow == Flow::free_request || flow == Flow::free_group) {
    if (const Abi* abi = find_abi()) forget_handles(*abi, call);
  }
  const void* frame = __builtin_frame_address(0);
  if (frame < outermost_frame) return pass_on(next, words);
  outermost_frame = frame;
  const int result = flow >= Flow::begin ? run_environment_call(call, next) : run_measured_call(call, next);
  outermost_frame = nullptr;
  return result;
}

}  // namespace sonde::runtime::mpi

void sonde_plugin_start() { sonde::runtime::mpi::define_records(); }
