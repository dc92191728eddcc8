// What happens around each MPI call.
#include "hpcrun-like/base/text.hpp"
#include "hpcrun-like/plugins/mpi/missing.hpp"
#include "hpcrun-like/plugins/mpi/open_call.hpp"
#include "hpcrun-like/plugins/mpi/requests.hpp"
#include "hpcrun-like/plugins/mpi/speed.hpp"
#include "hpcrun-like/plugins/mpi/untimed_polls.hpp"
#include "hpcrun-like/plugins/support/weak_references.hpp"
#include "hpcrun-like/runtime/yield.hpp"

namespace sonde::runtime::mpi {
namespace {

using enum Parameter;

// Those that the call is about to clear.
[[gnu::cold, gnu::noinline]] void forget_handles(const Abi& abi, const Call& call) {
  if (call.function.flow == Flow::free_request && call[requests] != 0) {
    forget_request(abi.handle_at(call[requests], 0));
  } else if (call.function.flow == Flow::free_group && call.words[0] != 0) {
    forget_group(abi.handle_at(call.words[0], 0));
    if (call.has(comm)) forget_communicator(abi.handle_at(call.words[0], 0));
  }
}

// Under a launcher that Sonde does not know, every rank would pass for rank 0 of a run of its own.
void check_launchers_rank() {
  const auto given = [](Setting key) {
    const char* value = sonde_runtime_setting(key, 0);
    return static_cast<int>(value != nullptr ? to_number(value) : 0);
  };
  const Shape shape = world();
  const bool has_other_size = given(Setting::rank_count) != 0 && given(Setting::rank_count) != shape.size;
  const bool is_unknown = sonde_runtime_setting(Setting::rank, 0) == nullptr;
  // Where all ranks would notice, one speaks.
  const bool speaks = has_other_size || is_unknown ? shape.rank == 0 : given(Setting::rank) != shape.rank;
  if (shape.size < 2 || !speaks) return;
  Text<300> message;
  message.assign(
      "MPI calls this process rank ", shape.rank, " of ", shape.size,
      ", and the launcher's variables do not, so ranks may be mixed up or taken for separate runs; "
      "set PMI_RANK and PMI_SIZE for `sonde run`");
  sonde_runtime_warn(message.c_str());
}

void begin_mpi(const Call& call) {
  const Recording recording;
  // mpi4py, which has been loaded by now, tests weak references for the functions that only newer MPIs have.
  restore_weak_references(&find_function);
  if (const Abi* abi = find_abi()) {
    const bool is_first = world().size == 0;
    if (call.function.flow == Flow::begin) {
      learn_world(*abi);
      learn_thread_level();
      name_of(*abi, abi->world);  // a rank may hang in its first call
    }
    if (call.function.flow == Flow::begin_session) add_session(abi->handle_at(call.words[2], 0));
    if (is_first && sonde_runtime_is_measuring()) check_launchers_rank();
  }
  UntimedPolls::learn_pace();
  const Instant now = sonde_runtime_now();
  begin_application(now.active_ns);
  begin_windows(world().rank, world().size, now);
  if (!recording) return;
  note_progress(recording, now.active_ns);
  OpenCall::begin(recording, call, Item::root, now);
  OpenCall::end(call, false, now);
  CallLog::of(recording);  // which takes the thread's samples from here on
}

// The calls that begin and end MPI, and MPI_Pcontrol, bound the application's time, and are no part of it.
[[gnu::cold, gnu::noinline]] int run_environment_call(const Call& call, void* next) {
  const Flow flow = call.function.flow;
  const bool begins = flow == Flow::begin || flow == Flow::begin_session;
  close_call();  // an error handler may have jumped out of the last one
  untimed_polls = {};
  if (!begins) {
    const Recording recording;
    const Instant now = sonde_runtime_now();
    if (recording) note_progress(recording, now.active_ns);
    if (flow == Flow::end || (flow == Flow::end_session && is_last_session())) end_windows(recording, now);
  }
  if (flow == Flow::end_session && call.words[0] != 0 && find_abi() != nullptr)
    remove_session(find_abi()->handle_at(call.words[0], 0));
  if (flow == Flow::end) OpenCall::begin_finalize(call, next);
  const int result = pass_on(next, call.words);
  if (flow == Flow::end) OpenCall::end_finalize();
  if (flow == Flow::control && call.number(count) == 0) sonde_api_stop();
  if (flow == Flow::control && call.number(count) == 1) sonde_api_start();
  if (begins && result == 0) begin_mpi(call);
  return result;
}

// Returns the bytes that the call's count states.
std::uint64_t follow(const Outcome& outcome) {
  const Call& call = outcome.call;
  if (call.function.flow == Flow::start) {
    start_requests(outcome);
    return 0;
  }
  Transfer transfer = transfer_of(outcome.abi, call);
  Part part = outcome.operations.part_of(call);
  if (call.has(request)) {
    add_request(outcome, transfer, part);
  } else {
    outcome.operations.perform(part, call.has(status) ? call[status] : 0);
    if (call.function.flow == Flow::exchange) {
      Part sent = outcome.operations.send_of(call);
      outcome.operations.perform(sent, 0);
    }
    if (transfer.awaits_status) transfer.in = bytes_in_status(outcome.abi, call[status]);
  }
  if (outcome.site == nullptr || call.function.is_persistent) return 0;
  outcome.site->add_transfer(outcome.recording, transfer);
  return transfer.stated;
}

CallSite* begin_call(const Recording& recording, const Call& call, void* next, Instant start) {
  CallSite* site = CallSite::at(
      recording, recording.here(PathEnd{.callee = next, .is_foreign_to_python = true}), call.function);
  if (site != nullptr) site->begin_call(recording, start);
  OpenCall::begin(recording, call, site != nullptr ? site->item() : Item::lost, start);
  if (CallLog* log = CallLog::of(recording)) {
    if (log->is_probe_due(start)) probe_speed(recording);
    log->begin_call(start);
  }
  return site;
}

// Sets how long the library took, without the reading of the clock. A library that yields its core in a poll
// takes too unevenly for one to stand for others.
[[gnu::noinline]] int pass_on_and_time(const Call& call, void* next,
                                       std::optional<std::uint64_t>& library_ns) {
  const std::uint64_t yields = sonde_runtime_yields();
  const std::uint64_t before_ns = sonde_runtime_now().real_ns, entry_ns = sonde_runtime_now().real_ns;
  const int result = pass_on(next, call.words);
  const std::uint64_t both_ns = sonde_runtime_now().real_ns - entry_ns;
  if (sonde_runtime_yields() == yields) library_ns = both_ns - std::min(both_ns, entry_ns - before_ns);
  return result;
}

// A call on its way through Sonde.
struct Passage {
  const Symbol& symbol;
  const Call& call;
  void* next;
  Caller caller;
  std::optional<int> result = {};  // of a poll that has been made already
};

// Finding the call path counts as time in MPI, so that it is not taken for the program's work between polls.
// `abi` is null for a library of which only calls and time are measured.
template <class Follow>
int run_timed(const Passage& passage, const Abi* abi, Follow follow) {
  const Call& call = passage.call;
  void* next = passage.next;
  const Instant start = sonde_runtime_now();
  CallSite* site = nullptr;
  if (const Recording recording; recording) site = begin_call(recording, call, next, start);
  const bool may_stand_for_others =
      call.function.is_poll && site != nullptr && UntimedPolls::are_worth_it_at(*site);
  std::optional<std::uint64_t> library_ns;
  const int result = passage.result         ? *passage.result
                     : may_stand_for_others ? pass_on_and_time(call, next, library_ns)
                                            : pass_on(next, call.words);
  Instant end = sonde_runtime_now();
  if (end.real_ns < start.real_ns) end = start;

  const Recording recording;
  // Another thread may have switched measurement on meanwhile.
  site = !recording        ? nullptr
         : site != nullptr ? site->in(recording)
                           : begin_call(recording, call, next, start);
  close_call();
  const bool is_fruitless = result == 0 && abi != nullptr && call.found_nothing();
  if (is_fruitless) OpenCall::count_polls(untimed_polls.count());
  OpenCall::end(call, is_fruitless, end);
  if (is_fruitless || untimed_polls.is_in_loop())
    untimed_polls.follow(recording, {passage.symbol, passage.caller, site, start, is_fruitless, library_ns},
                         end);
  const CallKind kind = result != 0                       ? CallKind::unmatched
                        : is_fruitless && site != nullptr ? site->kind_of_poll()
                                                          : CallKind::ordinary;
  if (kind == CallKind::unmatched) count_loss(&Losses::other);
  CallLog* log = recording ? CallLog::of(recording) : nullptr;
  const Item item = site != nullptr ? site->item() : Item::lost;
  const bool is_kept =
      log != nullptr && log->add_call(start, end, item, kind, call.function.family == Family::wait);
  if (!is_kept) log = nullptr;
  const bool is_followed = abi != nullptr && result == 0 && !is_fruitless;
  const std::uint64_t stated_bytes =
      is_followed ? follow({*abi, call, recording, site, {*abi, log, start.real_ns}}) : 0;
  if (site != nullptr) site->end_call(recording, start, end, stated_bytes);
  return result;
}

[[gnu::noinline, gnu::flatten]] int run_completing_call(const Passage& passage, const Abi& abi,
                                                        std::uint64_t last_serial) {
  const Completion completion(abi, passage.call, last_serial);
  return run_timed(passage, &abi, [&](const Outcome& outcome) {
    completion.finish(outcome);
    return std::uint64_t{0};
  });
}

[[gnu::flatten]] int run_measured_call(const Passage& passage) {
  const Call& call = passage.call;
  const Abi* abi = find_abi();
  if (abi != nullptr && call.has(requests) && (call.has(status) || call.has(statuses)))
    return run_completing_call(passage, *abi, last_request_serial.load(std::memory_order_relaxed));
  std::uint64_t own_status[largest_status / sizeof(std::uint64_t)] = {};
  if (abi != nullptr && call.has(status) && call[status] == abi->ignored_status)
    call[status] = reinterpret_cast<Word>(own_status);
  return run_timed(passage, abi, [](const Outcome& outcome) { return follow(outcome); });
}

[[gnu::cold, gnu::noinline]] void* look_up(Symbol& symbol) {
  const InsideSonde inside;
  void* next = find_function(symbol.name);
  symbol.is_left_alone = next != nullptr && find_abi() == nullptr && !measures_any_library();
  return symbol.next = next;
}

}  // namespace

int finish_untimed_poll(const Symbol& symbol, Caller caller, const UntimedPoll& poll, int result) {
  Words words{};
  std::ranges::copy(poll.words, words.begin());
  const Call call{symbol.function, false, words};
  const Passage passage{symbol, call, symbol.next, caller, result};
  if (call.has(requests)) {
    call[requests] = reinterpret_cast<Word>(poll.handles);
    run_completing_call(passage, *known_abi, poll.last_serial);
  } else {
    run_measured_call(passage);
  }
  outermost_frame = nullptr;
  return result;
}

int intercept(Symbol& symbol, Words& words, Caller caller) {
  void* next = symbol.next.load(std::memory_order_acquire);
  if (next == nullptr && symbol.narrow_next == nullptr) [[unlikely]]
    next = look_up(symbol);
  if (next == nullptr) return stand_in_for(symbol, words);
  if (symbol.is_left_alone.load(std::memory_order_relaxed)) return pass_on(next, words);

  const Call call{symbol.function, symbol.has_wide_counts, words};
  const Flow flow = symbol.function.flow;
  if (flow == Flow::free_request || flow == Flow::free_group) {
    if (const Abi* abi = find_abi()) forget_handles(*abi, call);
  }
  if (flow == Flow::cancel) note_cancelling();
  if (flow == Flow::abort) sonde_runtime_note_abort(call.number(count));
  if (caller.frame < outermost_frame) return pass_on(next, words);
  outermost_frame = caller.frame;
  const int result = flow >= Flow::begin ? run_environment_call(call, next)
                                         : run_measured_call({symbol, call, next, caller});
  outermost_frame = nullptr;
  return result;
}

}  // namespace sonde::runtime::mpi

void sonde_plugin_start() {
  sonde::runtime::mpi::define_records();
  sonde::runtime::mpi::prepare_open_calls();
}
