// A loop that tests a request between any two updates makes millions of calls of 30 ns, and timing each would
// take several times as long. So in such a loop a timed poll stands for the next thousand, which are only
// counted. They do not leave the exported function unless they find something.
#pragma once

#include <array>
#include <cstring>
#include <optional>

#include "hpcrun-like/plugins/mpi/requests.hpp"

namespace sonde::runtime::mpi {

// A call that has just returned.
struct TimedCall {
  const Symbol& symbol;
  Caller caller;
  CallSite* site;  // null if it is not measured
  Instant start;
  bool is_fruitless;
  std::optional<std::uint64_t> library_ns;  // without Sonde's part, if it may stand for others
};

// A thread's own.
class UntimedPolls {
 public:
  // One of the loop's calls. Its caller stands in for the call path.
  struct Line {
    const Symbol* symbol = nullptr;
    Caller caller;
    std::uint64_t *calls_in_row = nullptr, *calls_in_metric = nullptr;
    std::uint64_t allowed = 0, left = 0;  // since the last timed call
    CallSite* site = nullptr;
    std::uint64_t each_ns = 0;

    std::uint64_t count() const { return allowed - left; }
    void count_poll() { --left, ++*calls_in_row, ++*calls_in_metric; }
  };

  // Once the program's language is known.
  static void learn_pace();

  static bool are_worth_it_at(const CallSite& site) {
    return site.calls_in_row() >= calls_before_thinning && site.calls_in_metric() != nullptr;
  }

  // Null if it is none of the loop's.
  Line* line_of(const Symbol& symbol, Caller caller) {
    for (Line& line : lines_) {
      if (line.caller == caller && line.symbol == &symbol) [[likely]]
        return &line;
    }
    return nullptr;
  }

  // Since the last timed call.
  std::uint64_t count() const {
    std::uint64_t sum = 0;
    for (const Line& line : lines_) sum += line.count();
    return sum;
  }

  // Every timed call must be followed while this holds, and a fruitless poll always.
  bool is_in_loop() const { return since_ns_ != 0; }

  // Charges the untimed polls that came before the call, and hands them to the log.
  void follow(const Recording& recording, const TimedCall& call, Instant end);

 private:
  static constexpr std::uint64_t calls_before_thinning = 10'000;
  static constexpr std::uint32_t most_in_a_row = 1000;

  PollStretch stretch_until(Instant now, bool is_in_same_loop) const;
  void charge(const Recording& recording, const PollStretch& stretch);

  std::array<Line, 4> lines_{};  // those in use come first
  std::uint64_t since_ns_ = 0;   // the end of the last timed call, if that was a fruitless poll
  std::uint64_t yields_ = 0;     // until then
  std::uint64_t cpu_ns_ = 0;     // the same, if the loop only waits and so has the time to read it
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local UntimedPolls untimed_polls;

// What it takes to measure a poll afterwards, should it find something.
struct UntimedPoll {
  static constexpr std::size_t most_requests = 64;

  std::array<Word, 6> words;
  std::uint64_t last_serial;
  Word handles[most_requests];  // as the library lays them out
  Word statuses[most_requests * largest_status / sizeof(Word)];
};

// For one that has found something, or failed.
int finish_untimed_poll(const Symbol& symbol, Caller caller, const UntimedPoll& poll, int result);

template <const Function& Poll>
class PollEntry {
 public:
  [[gnu::always_inline]] static int enter(Symbol& symbol, Caller caller, Word a, Word b, Word c, Word d,
                                          Word e, Word f, auto... /*unused*/) {
    using Next = int (*)(Word, Word, Word, Word, Word, Word);
    UntimedPolls::Line* line = untimed_polls.line_of(symbol, caller);
    UntimedPoll poll;
    auto& words = poll.words = {a, b, c, d, e, f};
    if (line == nullptr || line->left == 0 || !prepare(poll)) [[unlikely]] {
      Words all{a, b, c, d, e, f};
      return intercept(symbol, all, caller);
    }
    const auto next = reinterpret_cast<Next>(symbol.next.load(std::memory_order_relaxed));
    outermost_frame = caller.frame;
    const int result = next(words[0], words[1], words[2], words[3], words[4], words[5]);
    if (result != 0 || *reinterpret_cast<const int*>(words[found]) != 0) [[unlikely]]
      return finish_untimed_poll(symbol, caller, poll, result);
    outermost_frame = nullptr;
    line->count_poll();
    return 0;
  }

 private:
  using enum Parameter;

  static constexpr int found = Poll.position(Poll.has(flag) ? flag : completed);
  static constexpr int outcome = Poll.position(Poll.has(status) ? status : statuses);

  [[gnu::always_inline]] static bool prepare(UntimedPoll& poll) {
    const Abi& abi = *known_abi.load(std::memory_order_relaxed);
    if constexpr (Poll.has(requests)) {
      std::size_t size = 1;
      if constexpr (Poll.has(count)) size = static_cast<unsigned>(poll.words[Poll.position(count)]);
      const auto* handles = reinterpret_cast<const char*>(poll.words[Poll.position(requests)]);
      if (size > UntimedPoll::most_requests || handles == nullptr) return false;
      if (size != 1) [[unlikely]] {
        std::memcpy(poll.handles, handles, size * abi.handle_size);
      } else {
        poll.handles[0] = abi.handle_at(reinterpret_cast<Word>(handles), 0);
      }
      poll.last_serial = last_request_serial.load(std::memory_order_relaxed);
    }
    if (poll.words[outcome] == abi.ignored_status)
      poll.words[outcome] = reinterpret_cast<Word>(poll.statuses);
    return true;
  }
};

// The body of an exported function.
template <const Function& Exported>
[[gnu::always_inline]] inline int enter(Symbol& symbol, Caller caller, auto... word) {
  if constexpr (Exported.is_poll) {
    return PollEntry<Exported>::enter(symbol, caller, word...);
  } else {
    Words words{word...};
    return intercept(symbol, words, caller);
  }
}

}  // namespace sonde::runtime::mpi
