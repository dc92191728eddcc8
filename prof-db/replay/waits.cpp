#include "prof-db/replay/waits.hpp"

#include <algorithm>

namespace sonde::prof::replay {
namespace {

// A rank's entry into a call.
struct Arrival {
  std::uint64_t time_ns = 0;
  std::uint32_t slice = nobody;
  std::uint32_t call = no_call;
};

// The latest entries of some partners into the calls that post their parts, and that complete them.
struct Partners {
  Arrival posting, completing;

  void add(const Partners& other) {
    if (other.posting.time_ns > posting.time_ns) posting = other.posting;
    if (other.completing.time_ns > completing.time_ns) completing = other.completing;
  }
};

class Finder {
 public:
  Finder(const Matches& matches, std::uint64_t end_ns, bool is_whole_world)
      : matches_(matches), end_ns_(end_ns), is_whole_world_(is_whole_world) {
    for (const Slice& slice : matches.slices()) {
      std::vector<Wait>& waits = waits_.by_slice.emplace_back();
      waits.reserve(slice.calls.size());
      for (const Call& call : slice.calls) {
        const bool is_known = call.kind == CallKind::ordinary || call.kind == CallKind::poll;
        waits.push_back(is_known ? Wait{call.entry_ns}
                                 : Wait{.until_ns = call.exit_ns, .part = Part::unmatched});
      }
    }
  }

  Waits find() && {
    for (std::size_t index = 0; index < matches_.size(); ++index) {
      if (matches_.is_collective(matches_[index])) {
        add_collective(matches_[index]);
      } else {
        add_message(matches_[index]);
      }
    }
    return std::move(waits_);
  }

 private:
  Partners partner(Party party) const {
    const Operation& operation = matches_.operation(party);
    Partners one{{operation.posted_ns, party.slice, operation.posted_by}};
    if (const Call* call = matches_.completion(party);
        call != nullptr && operation.completed_by != operation.posted_by)
      one.completing = {call->entry_ns, party.slice, operation.completed_by};
    return one;
  }

  // The longest wait of a call counts, and of equal ones the first kind.
  void extend(Party party, Part part, Arrival arrival) {
    const Call* call = matches_.completion(party);
    if (call == nullptr || arrival.time_ns <= call->entry_ns) return;
    Wait& wait = waits_.by_slice[party.slice][matches_.operation(party).completed_by];
    const std::uint64_t until = std::min(arrival.time_ns, call->exit_ns);
    if (wait.part == Part::unmatched ||
        (part != Part::unmatched && (until < wait.until_ns || (until == wait.until_ns && part >= wait.part))))
      return;
    const std::uint32_t lane =
        arrival.slice != nobody ? matches_.slices()[arrival.slice].lane_of(arrival.call) : 0;
    wait = {until, arrival.slice, static_cast<std::uint16_t>(lane), part};
  }

  void give_up(Party party) { extend(party, Part::unmatched, {end_of_time}); }

  // A send that waited returns just after its receive is posted, and so by another host's clock maybe just
  // before.
  std::uint64_t leeway_ns(Party party, std::uint32_t other) const {
    constexpr std::uint64_t clock_error_ns = 100'000;
    const Operation& operation = matches_.operation(party);
    if (other == nobody || operation.posted_by != operation.completed_by ||
        matches_.slices()[other].host == matches_.slices()[party.slice].host)
      return 0;
    return std::min(clock_error_ns, span_of(*matches_.completion(party)).length_ns() / 4);
  }

  void wait_for(Party party, Part part, const Partners& partners) {
    const Call* call = matches_.completion(party);
    if (call == nullptr) return;
    // A send that returns before its receive is posted was buffered.
    if (part != Part::late_receiver ||
        partners.posting.time_ns < call->exit_ns + leeway_ns(party, partners.posting.slice))
      extend(party, part, partners.posting);
    // Most libraries move a large message only while both ranks are in a call. That shows in a call that
    // ends soon after its partner has come back to wait.
    const std::uint64_t back = partners.completing.time_ns;
    if (partners.completing.slice != party.slice && back > call->entry_ns && back < call->exit_ns &&
        call->exit_ns - back < back - std::max(call->entry_ns, std::min(partners.posting.time_ns, back)))
      extend(party, part, partners.completing);
  }

  // `slice` is the missing partner's, if it is known which that is.
  void miss(Party party, Part part, std::uint32_t slice) {
    const Call* call = matches_.completion(party);
    if (call != nullptr && call->exit_ns > end_ns_) extend(party, part, {end_of_time, slice});
  }

  void miss_peer(Party party, Part part) {
    const std::uint32_t slice = matches_.slice_of(matches_.operation(party).peer);
    if (slice == nobody) return give_up(party);
    ++waits_.lonely;
    miss(party, part, slice);
  }

  void add_message(Match match) {
    const Message message = message_of(matches_, match);
    for (const Party party : match) {
      const bool sends = matches_.operation(party).kind == OperationKind::send;
      const Part part = sends ? Part::late_receiver : Part::late_sender;
      const Party* other = sends ? message.receive : message.send;
      if (message.is_ambiguous) {
        give_up(party);
      } else if (other == nullptr) {
        miss_peer(party, part);
      } else {
        ++waits_.matched;
        wait_for(party, part, partner(*other));
      }
    }
  }

  void wait_for_all(Party party, const Partners& present, bool is_complete) {
    if (!is_complete && !is_whole_world_) return give_up(party);
    ++(is_complete ? waits_.matched : waits_.lonely);
    if (!is_complete) miss(party, Part::collective, nobody);
    wait_for(party, Part::collective, present);
  }

  void wait_for_peer(Party party, Match match) {
    const std::uint32_t slice = matches_.slice_of(matches_.operation(party).peer);
    const auto peer = std::ranges::lower_bound(match, slice, {}, &Party::slice);
    if (peer == match.end() || peer->slice != slice) return miss_peer(party, Part::collective);
    ++waits_.matched;
    wait_for(party, Part::collective, partner(*peer));
  }

  void add_scan(Match match) {
    std::vector<Party> order(match.begin(), match.end());
    std::ranges::stable_sort(order, {}, [&](Party party) { return matches_.operation(party).peer; });
    Partners lower;
    std::int32_t count = 0;
    for (const Party party : order) {
      wait_for_all(party, lower, count++ >= matches_.operation(party).peer);
      lower.add(partner(party));
    }
  }

  void add_collective(Match match) {
    const Operation& first = matches_.operation(match.front());
    if (first.kind == OperationKind::scan) return add_scan(match);
    Partners all;
    for (const Party party : match) all.add(partner(party));
    for (const Party party : match) {
      const Operation& operation = matches_.operation(party);
      const bool is_root = static_cast<std::uint32_t>(operation.peer) == matches_.slices()[party.slice].rank;
      if (operation.kind != first.kind) {
        give_up(party);
      } else if (operation.kind == OperationKind::all_to_all ||
                 (operation.kind == OperationKind::to_root && is_root)) {
        wait_for_all(party, all, std::ssize(match) >= operation.tag);
      } else if (operation.kind != OperationKind::to_root && operation.peer != schema::mpi::no_peer &&
                 !is_root) {
        wait_for_peer(party, match);
      }
    }
  }

  const Matches& matches_;
  std::uint64_t end_ns_;
  bool is_whole_world_;
  Waits waits_;
};

}  // namespace

Waits find_waits(const Matches& matches, std::uint64_t end_ns, bool is_whole_world) {
  return Finder(matches, end_ns, is_whole_world).find();
}

}  // namespace sonde::prof::replay
