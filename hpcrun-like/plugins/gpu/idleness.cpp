#include "hpcrun-like/plugins/gpu/idleness.hpp"

#include <algorithm>
#include <deque>
#include <utility>

namespace sonde::gpu {
namespace {

constexpr std::uint64_t periods_in_long_gap = 4;
constexpr std::uint64_t periods_in_full_account = 200;

std::uint64_t total_of(const std::map<Origin, std::uint64_t>& claims) {
  std::uint64_t total = 0;
  for (const auto& [origin, amount] : claims) total += amount;
  return total;
}

std::uint64_t square_root(std::uint64_t number) {
  std::uint64_t root = 0;
  while (root * root < number) ++root;
  return root;
}

}  // namespace

void IdleBlame::add(std::span<const Interval> gaps, std::uint64_t horizon_ns, const HostActivity& host) {
  const bool goes_on = !gaps.empty() && gaps.front().start_ns == open_gap_end_ns_;
  if (!goes_on) close_gap(open_gap_);
  std::deque<Account> own_accounts;
  std::vector<Account*> accounts;
  accounts.reserve(gaps.size());
  for (const Interval& gap : gaps) {
    const bool is_continued = goes_on && accounts.empty();
    const bool is_short = gap.length() < periods_in_long_gap * period_ns_ && gap.end_ns != horizon_ns;
    accounts.push_back(is_short && !is_continued ? &pool_ : &own_accounts.emplace_back());
    if (is_continued) *accounts.back() = std::exchange(open_gap_, {});
    accounts.back()->idle_ns += gap.length();
  }

  // A thread's calls come in order, so the answer is mostly the last one or the next.
  std::size_t last = 0;
  const auto first_ending_after = [&](std::uint64_t time_ns) {
    for (const std::size_t guess : {last, last + 1}) {
      if (guess < gaps.size() && gaps[guess].end_ns > time_ns &&
          (guess == 0 || gaps[guess - 1].end_ns <= time_ns))
        return last = guess;
    }
    return last = std::ranges::upper_bound(gaps, time_ns, {}, &Interval::end_ns) - gaps.begin();
  };
  for (const HostCall& call : host.calls) {
    for (auto i = first_ending_after(call.time.start_ns);
         i < gaps.size() && gaps[i].start_ns < call.time.end_ns; ++i)
      accounts[i]->timed[call.origin] += gaps[i].overlap(call.time);
  }
  for (const HostSample& sample : host.samples) {
    const std::size_t i = first_ending_after(sample.time_ns);
    if (i < gaps.size() && gaps[i].start_ns <= sample.time_ns)
      accounts[i]->sampled[sample.origin] += sample.weight_ns;
  }

  const std::uint64_t full_ns = periods_in_full_account * period_ns_;
  if (!gaps.empty() && gaps.back().end_ns == horizon_ns && accounts.back()->idle_ns < full_ns) {
    open_gap_ = std::exchange(*accounts.back(), {});
    open_gap_end_ns_ = horizon_ns;
  }
  for (Account& account : own_accounts) close_gap(account);
  if (pool_.idle_ns >= full_ns) settle(pool_, true);
}

void IdleBlame::flush() {
  close_gap(open_gap_);
  settle(pool_, true);
}

void IdleBlame::close_gap(Account& account) {
  if (account.idle_ns >= periods_in_long_gap * period_ns_) return settle(account, false);
  pool_.idle_ns += account.idle_ns;
  for (const auto& [origin, amount] : account.timed) pool_.timed[origin] += amount;
  for (const auto& [origin, amount] : account.sampled) pool_.sampled[origin] += amount;
  account = {};
}

void IdleBlame::settle(Account& account, bool is_pool) {
  const Account due = std::exchange(account, {});
  const std::uint64_t timed = total_of(due.timed);
  const std::uint64_t sampled = total_of(due.sampled);
  // One thread's calls and samples exclude each other. Those of several may claim the same time.
  const auto is_one_threads = [&](const Claims& claims) {
    const std::uint32_t thread = due.timed.begin()->first.profile;
    return std::ranges::all_of(claims, [&](const auto& claim) { return claim.first.profile == thread; });
  };
  const bool is_contested = timed > 0 && timed + sampled > due.idle_ns &&
                            !(is_one_threads(due.timed) && is_one_threads(due.sampled));
  const std::uint64_t for_calls =
      is_contested ? share_of(due.idle_ns, timed, timed + sampled) : std::min(timed, due.idle_ns);
  const std::uint64_t rest = due.idle_ns - for_calls;
  // Within a gap, samples miss only its ends. In the pool, their number varies by chance.
  const std::uint64_t chance_ns = 2 * period_ns_ * (is_pool ? square_root(rest / period_ns_ + 1) : 1);
  const std::uint64_t for_samples = sampled > 0 && rest <= sampled + chance_ns ? rest : sampled;
  pay(due.timed, timed, for_calls);
  pay(due.sampled, sampled, for_samples);
  if (rest > for_samples) charge_({}, rest - for_samples);
}

void IdleBlame::pay(const Claims& claims, std::uint64_t claimed, std::uint64_t amount) {
  for (const auto& [origin, claim] : claims) {
    const std::uint64_t part = share_of(amount, claim, claimed);
    if (part > 0) charge_(origin, part);
    amount -= part;
    claimed -= claim;
  }
}

}  // namespace sonde::gpu
