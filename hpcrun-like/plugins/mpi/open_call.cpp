#include "hpcrun-like/plugins/mpi/open_call.hpp"

#include <new>
#include <optional>

#include "hpcrun-like/base/word_map.hpp"
#include "hpcrun-like/plugins/mpi/requests.hpp"

namespace sonde::runtime::mpi {
namespace {

using enum Parameter;
using namespace schema::hangs;

constexpr std::size_t most_listed_communicators = 32;
constexpr std::size_t most_listed_channels = 64;
// Only a rank that has waited for this long lists its channels.
constexpr std::uint64_t held_up_after_ns = 500'000'000;

constinit bool has_one_caller_at_a_time = false;

// The process's rows, which are in the profile of the first thread that called MPI.
struct {
  MemberRow* members[most_listed_communicators];
  ChannelRow* channels[most_listed_channels];
  bool lists_all_channels;
} constinit listed{};

std::uint64_t or_any(int number) { return number < 0 ? any : static_cast<std::uint64_t>(number); }

std::uint64_t as_column(std::uint64_t hash) { return hash & INT64_MAX; }

std::uint64_t hash_of(const Signature& signature) {
  if (signature.function == nullptr) return 0;
  std::uint64_t hash = or_any(signature.root);
  for (const char letter : signature.function->texts) hash = combine_words(hash, letter);
  return as_column(hash) | 1;
}

// Puts rows into those that the profile has, adds more as they are needed, and voids the rest.
template <class Row>
class RowList {
 public:
  RowList(Profile* profile, std::span<Row*> rows) : profile_(profile), rows_(rows) {}
  RowList(const RowList&) = delete;
  ~RowList() {
    for (; count_ < rows_.size() && rows_[count_] != nullptr; ++count_) *rows_[count_] = {};
  }

  // False if there is no room.
  bool add(const Row& row) {
    if (count_ == rows_.size()) return false;
    Row*& place = rows_[count_];
    if (place == nullptr) {
      place = reinterpret_cast<Row*>(sonde_runtime_add_row(profile_, table_id<Row>,
                                                           reinterpret_cast<const std::uint64_t*>(&row),
                                                           Row::number_names.size(), nullptr, 0));
    }
    if (place == nullptr) return false;
    *place = row;
    ++count_;
    return true;
  }

 private:
  Profile* profile_;
  std::span<Row*> rows_;
  std::size_t count_ = 0;
};

void list_progress(Profile* profile, bool with_channels) {
  static constinit CommunicatorState communicators[most_listed_communicators];
  static constinit ChannelState channels[most_listed_channels];
  const std::optional<Progress> progress =
      peek_at_progress(communicators, with_channels ? std::span(channels) : std::span<ChannelState>());
  if (!progress) return;
  RowList<MemberRow> member_rows(profile, listed.members);
  for (const CommunicatorState& state : progress->communicators) {
    member_rows.add({static_cast<std::uint64_t>(Library::mpi), as_column(state.name),
                     or_any(state.shape.size), or_any(state.shape.rank), state.collectives,
                     hash_of(state.last)});
  }
  listed.lists_all_channels = with_channels && progress->has_all_channels;
  RowList<ChannelRow> channel_rows(profile, listed.channels);
  for (const ChannelState& state : progress->channels) {
    listed.lists_all_channels &= channel_rows.add(
        {as_column(state.communicator), or_any(state.rank), or_any(state.tag), state.sent, state.received});
  }
}

}  // namespace

// Of one thread, which the helper holds.
class Description {
 public:
  Description(OpenCall& open, Profile* profile, std::uint64_t now_ns)
      : open_(open), call_{*open.function_, false, words_}, rows_(profile, open.awaited_) {
    row_ = {.context = as_number(open.item_),
            .since_ns = open.since_ns_,
            .seen_ns = now_ns,
            .library = static_cast<std::uint64_t>(Library::mpi),
            .state = static_cast<std::uint64_t>(open.state_)};
    const bool is_in_poll =
        open.state_ == CallState::inside && (call_.function.is_poll || call_.function.flow == Flow::look);
    if (open.polling_since_ns_ != 0 && (is_in_poll || open.state_ == CallState::returned)) {
      watch_polls(now_ns);
      if (is_in_poll || still_polls(now_ns)) describe_polls();
    } else if (open.state_ == CallState::inside && known_abi != nullptr) {
      if (!is_in_poll && has_one_caller_at_a_time) row_.flags |= holds_up_rank;
      if (read_caller(open.words_, words_.data(), sizeof words_)) describe_call(*known_abi);
    }
  }

  const OpenCallRow& row() const { return row_; }

 private:
  // An error handler may have left the call by a jump, and its memory may be gone.
  static bool read_caller(const void* from, void* to, std::size_t size) {
    return copy_memory(own_thread_id(), reinterpret_cast<Word>(from), to, size);
  }

  // The thread is idle while its polls follow each other at once, or explain its CPU time: each takes little,
  // or with a sleep before it a little more.
  void watch_polls(std::uint64_t now_ns) {
    constexpr std::uint64_t most_for_poll_ns = 10'000, most_for_waking_ns = 500'000, least_rest_ratio = 10;
    constexpr std::uint64_t shortest_watch_ns = 200'000'000;
    auto& seen = open_.seen_;
    const bool is_same_loop = seen.idle_ns >= open_.polling_since_ns_;
    // In a shorter time, a sample or the signal that ends the process would count as work.
    if (is_same_loop && now_ns < seen.time_ns + shortest_watch_ns) return;
    const std::uint64_t used_ns = cpu_ns(open_.thread_id_), polls = open_.polls_ - seen.polls + 1;
    std::uint64_t explained_ns = polls * most_for_poll_ns;
    if (sonde_runtime_has_slept_since(open_.thread_, seen.time_ns))
      explained_ns += std::min(polls * most_for_waking_ns, (now_ns - seen.time_ns) / least_rest_ratio);
    const std::uint64_t gap_end_ns = open_.state_ == CallState::inside ? open_.since_ns_ : now_ns;
    const std::uint64_t between_ns =
        open_.between_polls_ns_ + gap_end_ns - std::min(gap_end_ns, open_.poll_end_ns_);
    const bool was_idle = is_same_loop && (used_ns <= seen.cpu_ns + explained_ns ||
                                           between_ns <= seen.between_ns + polls * most_for_poll_ns);
    seen = {now_ns, used_ns, between_ns, open_.polls_, was_idle ? seen.idle_ns : now_ns};
  }

  // Otherwise it has gone on to something else since its last poll.
  bool still_polls(std::uint64_t now_ns) const {
    constexpr std::uint64_t longest_rest_ns = 2 * ns_per_second, longest_work_ns = 50'000'000;
    const bool is_idle = open_.seen_.idle_ns < open_.seen_.time_ns;
    return now_ns < open_.since_ns_ + (is_idle ? longest_rest_ns : longest_work_ns);
  }

  void describe_polls() {
    row_.state = static_cast<std::uint64_t>(CallState::polling);
    row_.since_ns = open_.polling_since_ns_;
    row_.idle_ns = open_.seen_.idle_ns;
    if (call_.function.flow == Flow::complete_all && call_.has(count)) row_.flags |= needs_all;
    if (open_.has_polled_more_) row_.flags |= awaits_more;
    for (const OpenCall::Polled& polled : std::span(open_.polled_, open_.polled_count_)) {
      if (polled.is_probe) {
        add_message(Awaited::probe, polled.handle, polled.source, polled.tag);
      } else {
        add_request(polled.handle);
      }
    }
  }

  void describe_call(const Abi& abi) {
    const Flow flow = call_.function.flow;
    if (flow != Flow::complete_any && flow != Flow::complete_some) row_.flags |= needs_all;
    if (call_.has(requests) && call_.function.family == Family::wait) return add_requests(abi);
    if (!call_.has(comm) || call_.has(request) || flow == Flow::free_group) {
      row_.flags |= awaits_more;
      return;
    }
    const Word handle = abi.handle(call_[comm]);
    if (call_.function.family == Family::collective || flow == Flow::make) return add_collective(handle);
    if (call_.has(source))
      add_message(flow == Flow::probe ? Awaited::probe : Awaited::receive, handle, call_.number(source),
                  call_.number(in_tag));
    if (call_.has(peer)) add_message(Awaited::send, handle, call_.number(peer), call_.number(tag));
  }

  void add(Awaited kind, std::uint64_t communicator, std::uint64_t peer, std::uint64_t tag,
           std::uint64_t number) {
    if (communicator == no_name || !rows_.add({row_.since_ns, static_cast<std::uint64_t>(kind),
                                               as_column(communicator), peer, tag, number}))
      row_.flags |= awaits_more;
  }

  void add_message(Awaited kind, Word handle, int rank, int tag) {
    if (rank == known_abi.load()->null_process) return;
    const ChannelState channel = peek_at_channel(handle, rank, tag);
    const std::uint32_t number = kind == Awaited::send ? channel.sent : channel.received;
    add(kind, channel.communicator, or_any(rank), or_any(tag),
        rank < 0 || tag < 0 || number == schema::mpi::unnumbered ? unknown : number);
  }

  void add_collective(Word handle) {
    const CommunicatorState state = peek_at_communicator(handle);
    const Signature signature = signature_of(call_);
    add(Awaited::collective, state.name, or_any(signature.root), hash_of(signature), state.collectives);
  }

  void add_part(const Part& part) {
    using schema::mpi::OperationKind;
    if (part.state == Part::State::none) return;
    const MpiOperationEntry& operation = part.operation;
    const bool is_numbered = part.state == Part::State::numbered;
    if (!is_numbered && part.state != Part::State::wildcard) {
      row_.flags |= awaits_more;
    } else if (is_collective(operation.kind)) {
      add(Awaited::collective, operation.communicator, any, 0, operation.number);
    } else {
      add(operation.kind == OperationKind::send ? Awaited::send : Awaited::receive, part.comm_name,
          or_any(part.rank), or_any(operation.tag),
          is_numbered && operation.number != schema::mpi::unnumbered ? operation.number : unknown);
    }
  }

  void add_request(Word handle) {
    const Abi& abi = *known_abi;
    if (handle == abi.null_request || abi.is_born_complete(handle)) return;
    const std::optional<std::array<Part, 2>> parts = peek_at_request(handle);
    if (!parts) {
      row_.flags |= awaits_more;
      return;
    }
    for (const Part& part : *parts) add_part(part);
  }

  void add_requests(const Abi& abi) {
    static constinit Word handles[4 * OpenCall::most_operations];
    const std::size_t given = call_.has(count) ? std::max(call_.number(count), 0) : 1;
    std::size_t taken = std::min(given, std::size(handles));
    if (!read_caller(call_.pointer<void>(requests), handles, taken * abi.handle_size)) taken = 0;
    if (taken < given) row_.flags |= awaits_more;
    for (std::size_t index = 0; index < taken; ++index)
      add_request(abi.handle_at(reinterpret_cast<Word>(handles), index));
  }

  OpenCall& open_;
  Words words_{};
  const Call call_;
  OpenCallRow row_{};
  RowList<AwaitedRow> rows_;
};

void OpenCall::describe_all() {
  bool is_held_up = false;
  // The first thread comes last, when it is known whether any is held up.
  for (OpenCall* open = first; open != nullptr; open = open->next_) {
    Profile* profile = sonde_runtime_hold(open->thread_);
    if (profile == nullptr) continue;
    if (open->function_ != nullptr) {
      const std::uint64_t now_ns = sonde_runtime_real_ns();
      OpenCallRow row = Description(*open, profile, now_ns).row();
      const auto state = static_cast<State>(row.state);
      const bool waits = state != State::returned && state != State::finalized;
      is_held_up |= waits && now_ns >= row.since_ns + held_up_after_ns;
      if (open->next_ == nullptr) list_progress(profile, is_held_up);
      if (listed.lists_all_channels) row.flags |= lists_all_channels;
      if (!waits) row.seen_ns = 0;  // so that an unchanged page is not written again
      RowList<OpenCallRow>(profile, {&open->row_, 1}).add(row);
    }
    sonde_runtime_release(open->thread_);
  }
}

// A later thread goes on in that of a finished one, as it does in the profile.
OpenCall* OpenCall::make(const Recording& recording) {
  OpenCall* open = first;
  while (open != nullptr && open->thread_ != recording.thread()) open = open->next_;
  if (open == nullptr) {
    void* memory = map_memory(sizeof(OpenCall));
    if (memory == nullptr) return nullptr;
    open = new (memory) OpenCall;
    open->thread_ = recording.thread();
    open->next_ = first;
    while (!first.compare_exchange_weak(open->next_, open)) continue;
  }
  open->thread_id_ = own_thread_id();
  open->polling_since_ns_ = 0;
  return own = open;
}

void OpenCall::add_polled(Polled polled) {
  if (std::find(polled_, polled_ + polled_count_, polled) != polled_ + polled_count_) return;
  has_polled_more_ |= polled_count_ == most_operations;
  if (polled_count_ < most_operations) polled_[polled_count_++] = polled;
}

// A loop may test several requests in turn, and their arrays do not outlast the calls.
void OpenCall::end_poll(const Call& call, Instant end) {
  // Looking through a long array at each poll would slow the loop.
  constexpr std::uint64_t polls_between_looks = 16;
  const bool is_first = polling_since_ns_ == 0;
  if (is_first) {
    polling_since_ns_ = since_ns_;
    polled_count_ = 0;
    has_polled_more_ = false;
  }
  if (!is_first) between_polls_ns_ += since_ns_ - std::min(since_ns_, poll_end_ns_);
  state_ = State::returned;
  since_ns_ = poll_end_ns_ = end.real_ns;
  ++polls_;
  const Abi& abi = *known_abi;
  const int given = call.has(count) ? call.number(count) : 1;
  if (call.has(source)) {
    add_polled({abi.handle(call[comm]), call.number(source), call.number(in_tag), true});
  } else if (!call.has(requests)) {
    has_polled_more_ = true;
  } else if (given == 1 || combine_words(1, polls_) % polls_between_looks == 0) {
    for (int index = 0; index < given && !has_polled_more_; ++index)
      add_polled({abi.handle_at(call[requests], index)});
  }
}

void OpenCall::begin_finalize(const Call& call, void* callee) {
  const Recording recording;
  if (!recording) return;
  begin(recording, call, recording.here(callee), sonde_runtime_now());
  if (own != nullptr) own->state_ = State::finalizing;
}

void OpenCall::end_finalize() {
  const InsideSonde inside;
  if (own != nullptr && own->state_ == State::finalizing) own->state_ = State::finalized;
}

void prepare_open_calls() {
  define_tables<OpenCallRow, AwaitedRow, MemberRow, ChannelRow>();
  const SondeHooks hooks{.after_fork =
                             [] {
                               OpenCall::own = nullptr;
                               OpenCall::first = nullptr;
                               listed = {};
                             },
                         .before_write = &OpenCall::describe_all};
  sonde_runtime_add_hooks(&hooks);
}

void learn_thread_level() {
  constexpr int multiple = 3;  // MPI_THREAD_MULTIPLE; the standard's own interface has larger numbers
  int level = multiple;
  ask<"PMPI_Query_thread">(&level);
  has_one_caller_at_a_time = level < multiple;
}

}  // namespace sonde::runtime::mpi
