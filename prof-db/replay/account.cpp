#include "prof-db/replay/account.hpp"

#include <algorithm>
#include <map>

#include "common/parallel.hpp"
#include "prof-db/replay/clocks.hpp"
#include "prof-db/replay/critical_path.hpp"
#include "prof-db/replay/nccl_record.hpp"

namespace sonde::prof::replay {
namespace {

// If most of so many operations lack their partners, the ranks have recorded different times.
constexpr std::size_t enough_operations_of_rank = 16;

double length_of(Span span) { return static_cast<double>(span.length_ns()); }

// A lane's part of the path, for questions in order of time.
class PathCursor {
 public:
  explicit PathCursor(std::span<const Leg> legs) : legs_(legs) {}

  double time_in(Span span) {
    while (!legs_.empty() && legs_.front().span.to_ns <= span.from_ns) legs_ = legs_.subspan(1);
    double sum = 0;
    for (auto leg = legs_.begin(); leg != legs_.end() && leg->span.from_ns < span.to_ns; ++leg)
      sum += length_of(common_part(leg->span, span));
    return sum;
  }

 private:
  std::span<const Leg> legs_;
};

class LaneAccountant {
 public:
  LaneAccountant(const Slice& slice, const Lane& lane, std::span<const Leg> legs, Span window)
      : slice_(slice),
        lane_(lane),
        life_(common_part(lane.life, window)),
        samples_(slice.samples_of(lane)),
        path_(legs),
        sampled_path_(legs) {}

  // Returns the time for which measurement was off.
  double go_through(std::span<const Wait> waits) {
    double paused = 0;
    Call last;
    for (std::uint32_t index = lane_.first_call; index < lane_.end_call; ++index) {
      const Call& call = slice_.calls[index];
      add_gap({last.node, call.node}, {last.exit_ns, call.entry_ns});
      last = call;
      if (call.kind == CallKind::paused) {
        paused += length_of(common_part(span_of(call), life_));
        continue;
      }
      add_part(call.node, waits[index].part, waits[index].slice, {call.entry_ns, waits[index].until_ns});
      add_part(call.node, Part::transfer, nobody, {waits[index].until_ns, call.exit_ns});
    }
    add_gap({last.node, 0}, {last.exit_ns, end_of_time});
    return paused;
  }

  void add_to(RankAccount& account, double scale, double share) const {
    for (const auto& [key, time] : calls_) {
      const auto [node, part, awaited] = key;
      account.calls.push_back({lane_.thread, node, part, awaited, time.ns * scale, time.on_path_ns * scale});
    }
    for (const auto& [key, work] : gaps_)
      account.gaps.push_back(
          {lane_.thread, key.second, key.first, {work.ns * scale * share, work.on_path_ns * scale}});
  }

 private:
  void add_part(std::uint32_t node, Part part, std::uint32_t awaited, Span span) {
    span = common_part(span, life_);
    if (span.length_ns() > 0) calls_[{node, part, awaited}] += {length_of(span), path_.time_in(span)};
  }

  void add_gap(Gap gap, Span span) {
    span = common_part(span, life_);
    if (span.length_ns() == 0) return;
    gaps_[{gap, nobody}] += {length_of(span), path_.time_in(span)};
    for (; !samples_.empty() && samples_.front().time_ns <= span.to_ns; samples_ = samples_.subspan(1)) {
      const Sample& sample = samples_.front();
      if (sample.time_ns <= span.from_ns || sample.node == 0) continue;
      const auto weight = static_cast<double>(sample.weight_ns);
      gaps_[{gap, sample.node}] +=
          {weight, weight * sampled_path_.time_in({sample.time_ns - 1, sample.time_ns})};
    }
  }

  const Slice& slice_;
  const Lane& lane_;
  Span life_;
  std::span<const Sample> samples_;
  PathCursor path_, sampled_path_;
  std::map<std::tuple<std::uint32_t, Part, std::uint32_t>, Work> calls_;
  std::map<std::pair<Gap, std::uint32_t>, Work> gaps_;
};

// Each rank cut the window by its own clock, so only the middle is in all of them. What follows the end of a
// killed rank's record is left to the other windows to stand for.
struct Overlap {
  Span span;
  double lost_ns = 0;
  double known_share = 1;
};

Overlap overlap_of(std::span<const Slice> slices, std::span<const ClockError> errors, Span window) {
  Span lives{end_of_time, 0}, all{0, end_of_time}, any{end_of_time, 0}, known{0, end_of_time};
  for (std::size_t index = 0; index < slices.size(); ++index) {
    for (const Lane& lane : slices[index].lanes)
      lives = {std::min(lives.from_ns, lane.life.from_ns), std::max(lives.to_ns, lane.life.to_ns)};
    const Span own{window.from_ns == 0 ? 0 : errors[index].corrected(window.from_ns),
                   window.to_ns == end_of_time ? end_of_time : errors[index].corrected(window.to_ns)};
    all = common_part(all, own);
    if (const std::uint64_t until_ns = slices[index].known_until_ns; until_ns != end_of_time)
      known.to_ns = std::min(known.to_ns, errors[index].corrected(until_ns));
    any = {std::min(any.from_ns, own.from_ns), std::max(any.to_ns, own.to_ns)};
  }
  const Span whole = common_part(all, lives), span = common_part(whole, known);
  if (span.length_ns() == 0) return {};
  const double known_share = length_of(span) / length_of(whole);
  return {span, known_share * (length_of(common_part(any, lives)) - length_of(whole)) / 2, known_share};
}

// Of too many messages, an even selection.
void note_messages(const Matches& matches, std::span<const ClockError> errors, Span window, std::size_t most,
                   std::vector<RankAccount>& ranks) {
  for (std::size_t index = 0; index < matches.size(); index += matches.size() / most + 1) {
    if (matches.is_collective(matches[index])) continue;
    const auto [send, receive, is_ambiguous] = message_of(matches, matches[index]);
    if (send == nullptr || receive == nullptr || is_ambiguous) continue;
    const Call* call = matches.completion(*receive);
    if (call == nullptr || call->exit_ns <= window.from_ns || call->exit_ns > window.to_ns) continue;
    const Slice& sender = matches.slices()[send->slice];
    const Operation& sent = matches.operation(*send);
    ranks[receive->slice].messages.push_back(
        {call->thread, send->slice, sender.lanes[sender.lane_of(sent.posted_by)].thread,
         errors[send->slice].as_measured(sent.posted_ns), errors[receive->slice].as_measured(call->exit_ns)});
  }
}

void note_path(std::span<const Slice> slices, std::span<const ClockError> errors, std::vector<Leg> path,
               std::size_t most, std::vector<RankAccount>& ranks) {
  std::ranges::stable_sort(path, std::greater(), [](const Leg& leg) { return leg.span.length_ns(); });
  path.resize(std::min(path.size(), most));
  for (const Leg& leg : path) {
    const ClockError& error = errors[leg.slice];
    ranks[leg.slice].path.push_back(
        {slices[leg.slice].lanes[leg.lane].thread,
         {error.as_measured(leg.span.from_ns), error.as_measured(leg.span.to_ns)}});
  }
}

// Returns the time for which the rank's measurement was off.
double account_for_rank(const Slice& slice, std::uint32_t index, std::span<const Wait> waits,
                        std::span<const Leg> path, Span window, double scale, RankAccount& account) {
  const std::vector<double> shares = lane_shares(slice);
  double paused_ns = 0;
  for (std::uint32_t lane = 0; lane < slice.lanes.size(); ++lane) {
    const auto legs = std::ranges::equal_range(path, std::pair(index, lane), {},
                                               [](const Leg& leg) { return std::pair(leg.slice, leg.lane); });
    LaneAccountant accountant(slice, slice.lanes[lane], {legs.begin(), legs.end()}, window);
    paused_ns += accountant.go_through(waits) * shares[lane];
    accountant.add_to(account, scale, shares[lane]);
  }
  return paused_ns;
}

void add_up_by_gap(std::vector<Totals::InGap>& gaps) {
  std::ranges::stable_sort(gaps, {}, &Totals::InGap::gap);
  std::vector<Totals::InGap> sums;
  for (const Totals::InGap& one : gaps) {
    if (sums.empty() || sums.back().gap != one.gap) sums.push_back({one.gap});
    sums.back().exact += one.exact;
    sums.back().sampled += one.sampled;
  }
  gaps = std::move(sums);
}

void add_up_ranks(std::span<const Slice> slices, WindowAccount& account) {
  for (std::size_t index = 0; index < slices.size(); ++index) {
    const std::vector<std::uint32_t>& shared = slices[index].shared_nodes;
    for (const RankAccount::InGap& one : account.ranks[index].gaps) {
      Totals::InGap& added = account.totals.gaps.emplace_back();
      added.gap = {shared[one.gap.after], shared[one.gap.before]};
      (one.node == nobody ? added.exact : added.sampled) = one.work;
    }
    for (const RankAccount::InCall& call : account.ranks[index].calls) {
      if (call.part == Part::unmatched) account.totals.unmatched_on_path_ns += call.on_path_ns;
    }
  }
  add_up_by_gap(account.totals.gaps);
}

}  // namespace

void Totals::add(const Totals& other) {
  share += other.share;
  elapsed_ns += other.elapsed_ns;
  replayed_ns += other.replayed_ns;
  unmatched_on_path_ns += other.unmatched_on_path_ns;
  gaps.insert(gaps.end(), other.gaps.begin(), other.gaps.end());
  add_up_by_gap(gaps);
}

WindowAccount replay_window(std::vector<Slice> slices, const Window& window, const ReplayOptions& options) {
  WindowAccount account{.ranks = std::vector<RankAccount>(slices.size())};
  const bool is_whole_world = name_peers(slices) && options.is_whole_world;
  const Matches matches(slices);
  const std::vector<ClockError> errors = find_clock_errors(matches);
  parallel_for_light(slices.size(), options.threads,
                     [&](std::size_t index, unsigned) { correct(errors[index], slices[index]); });
  const Overlap overlap = overlap_of(slices, errors, window.span);
  const auto [span, lost_ns, known_share] = overlap;
  if (length_of(span) <= lost_ns) return account;

  const Waits waits = find_waits(matches, span.to_ns, is_whole_world);
  if (waits.lonely > std::max(waits.matched, enough_operations_of_rank * slices.size()) &&
      std::ranges::max_element(slices, {}, &Slice::host)->host > 0)
    return account;
  const std::vector<Leg> path = find_critical_path(slices, waits, span);

  const double scale = window.scale * (1 + lost_ns / length_of(span));
  Totals& totals = account.totals = {.share = window.share * known_share, .replayed_ns = length_of(span)};
  std::vector<double> paused_ns(slices.size());
  parallel_for_light(slices.size(), options.threads, [&](std::size_t index, unsigned) {
    paused_ns[index] = account_for_rank(slices[index], index, waits.by_slice[index], path, overlap.span,
                                        scale, account.ranks[index]);
  });
  for (const double ns : paused_ns) totals.replayed_ns -= ns / static_cast<double>(slices.size());
  totals.elapsed_ns = totals.replayed_ns * scale;
  add_up_ranks(slices, account);
  if (options.most_drawn > 0) {
    note_path(slices, errors, path, options.most_drawn, account.ranks);
    note_messages(matches, errors, span, options.most_drawn, account.ranks);
  }
  return account;
}

}  // namespace sonde::prof::replay
