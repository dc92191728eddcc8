#include "hpcrun-like/time/account.hpp"

#include <algorithm>
#include <utility>

namespace sonde::runtime {

void TimeAccount::begin_thread(Clocks start, Spacing spacing) {
  change_spacing(spacing);
  start_wall_ns_ = looked_ns_ = start.wall_ns;
  start_cpu_ns_ = tick_cpu_ns_ = cpu_ns_ = start.cpu_ns;
  off_cpu_ns_ = run_delay_ns_ = 0;
  unmatched_delay_ns_ = 0;
  is_ahead_ = has_run_delay_ = false;
  last_item_ = Item::root;
}

void TimeAccount::change_spacing(Spacing spacing) {
  spacing_ = spacing;
  widest_ = {std::max(widest_.tick_ns, spacing.tick_ns), std::max(widest_.look_ns, spacing.look_ns)};
}

void TimeAccount::add_cpu_time(std::uint64_t ns) {
  cpu_ns_ += ns;
  total_cpu_ns_ += ns;
  if (has_overflowed_) {
    since_overflow_ns_ += ns;
  } else {
    ticked_.add_time(ns);
  }
}

void TimeAccount::read(Clocks now) {
  is_ahead_ = now.cpu_ns < cpu_ns_;
  if (!is_ahead_) add_cpu_time(now.cpu_ns - cpu_ns_);
  const std::uint64_t accounted_ns = start_wall_ns_ + (cpu_ns_ - start_cpu_ns_) + off_cpu_ns_;
  const std::uint64_t off_ns = now.wall_ns - std::min(now.wall_ns, accounted_ns);
  off_cpu_ns_ += off_ns;
  unsorted_ns_ += off_ns;
}

bool TimeAccount::read_if_on_time(std::uint64_t wall_ns) {
  const std::uint64_t tolerance_ns = period_ns_ / 8;
  const bool is_on_time = wall_ns - overflow_wall_ns_ - (period_ns_ - tolerance_ns) < 2 * tolerance_ns;
  if (!is_on_time || !has_overflowed_ || is_ahead_ || skipped_ != 0) return false;
  add_cpu_time(period_ns_ - std::min(period_ns_, since_overflow_ns_));
  return true;
}

bool TimeAccount::has_unsorted_time() const {
  constexpr std::uint64_t context_switch_ns = 5'000;
  return unsorted_ns_ >= context_switch_ns;
}

void TimeAccount::sort_time(bool has_slept) {
  const std::uint64_t ns = std::exchange(unsorted_ns_, 0);
  (has_slept ? slept_ns_ : ready_ns_) += ns;
  if (!has_slept) unmatched_delay_ns_ -= static_cast<std::int64_t>(ns);
}

void TimeAccount::add_run_delay(std::uint64_t total_ns) {
  const std::uint64_t growth_ns = total_ns - std::min(total_ns, std::exchange(run_delay_ns_, total_ns));
  // The scheduler's figure lacks what a hypervisor took, and the first one has delays from before the start.
  const std::uint64_t known_ns =
      std::max<std::int64_t>(unmatched_delay_ns_ + static_cast<std::int64_t>(growth_ns), 0);
  const std::uint64_t delay_ns = std::min(known_ns, slept_ns_);
  unmatched_delay_ns_ =
      std::exchange(has_run_delay_, true) ? static_cast<std::int64_t>(known_ns - delay_ns) : 0;
  ready_ns_ += delay_ns;
  blocked_.add_time(std::exchange(slept_ns_, 0) - delay_ns);
}

void TimeAccount::miss_overflows(std::uint64_t count) {
  if (count <= skipped_) return;
  const std::uint64_t missed_ns = std::min((count - skipped_) * period_ns_, since_overflow_ns_);
  since_overflow_ns_ -= missed_ns;
  ticked_.add_time(missed_ns + std::exchange(carried_ns_, 0));
  overflow_wall_ns_ = 0;
}

// One that has only just become due may be on its way.
void TimeAccount::miss_overdue_overflows() {
  if (!has_overflowed_) return;
  const std::uint64_t grace_ns = period_ns_ / 4;
  miss_overflows((since_overflow_ns_ - std::min(since_overflow_ns_, grace_ns)) / period_ns_);
}

void TimeAccount::restart_task_clock(std::uint64_t period_ns) {
  miss_overdue_overflows();
  carried_ns_ += std::exchange(since_overflow_ns_, 0);
  period_ns_ = period_ns;
  overflow_wall_ns_ = skipped_ = 0;
  if (period_ns != 0) return;
  has_overflowed_ = false;
  overflow_count_ = 0;
  ticked_.add_time(std::exchange(carried_ns_, 0));
}

std::uint64_t TimeAccount::add_overflow(Payee& payee, Item item, std::uint64_t wall_ns) {
  std::uint64_t weight_ns = period_ns_ / 2;
  const std::uint64_t periods = (since_overflow_ns_ + period_ns_ / 2) / period_ns_;
  if (std::exchange(has_overflowed_, true)) {
    if (periods > 1) miss_overflows(periods - 1);
    weight_ns = std::exchange(since_overflow_ns_, 0) + std::exchange(carried_ns_, 0);
    payee.pay(item, TimePart::cpu, static_cast<std::int64_t>(weight_ns));
  } else {
    // The ticks have had the time up to here. The half period that follows is paid when the thread ends.
    ticked_.add_sighting(item, TimePart::cpu, weight_ns);
  }
  if (stall_ns_ != 0) ticked_.add_sighting(item, TimePart::cpu, stall_ns_);
  weight_ns += std::exchange(stall_ns_, 0);
  ++overflow_count_;
  overflow_wall_ns_ = wall_ns;
  skipped_ = 0;
  // The tick that stands for what was just missed may be the very next signal.
  if (periods > 1) {
    ticked_.pay_sightings(payee, widest_.tick_ns);
  } else {
    ticked_.settle(payee, TimePart::cpu, widest_.tick_ns);
  }
  return weight_ns + pay_ready_time(payee, item);
}

std::uint64_t TimeAccount::add_tick(Payee& payee, Item item, std::uint64_t weight_ns) {
  miss_overdue_overflows();
  ticked_.add_sighting(item, TimePart::cpu, weight_ns);
  // On a busy machine a thread can run between ticks for long. With nothing better, those that find it share
  // that.
  const std::uint64_t since_tick_ns = cpu_ns_ - std::exchange(tick_cpu_ns_, cpu_ns_);
  if (relies_on_ticks()) ticked_.allow(since_tick_ns);
  ticked_.settle(payee, TimePart::cpu, widest_.tick_ns);
  return weight_ns + pay_ready_time(payee, item);
}

std::uint64_t TimeAccount::add_yield(Payee& payee, Item item, std::uint64_t ns) {
  ns = std::min(ns, unsorted_ns_);
  unsorted_ns_ -= ns;
  unmatched_delay_ns_ -= static_cast<std::int64_t>(ns);
  payee.pay(item, TimePart::ready, static_cast<std::int64_t>(ns));
  return ns;
}

std::uint64_t TimeAccount::take_kernel_time(std::uint64_t ns) {
  miss_overdue_overflows();
  return ticked_.take_time(ns);
}

std::uint64_t TimeAccount::advance_look(std::uint64_t wall_ns) {
  const std::uint64_t gap_ns = wall_ns - std::min(wall_ns, looked_ns_);
  looked_ns_ += gap_ns;
  return gap_ns;
}

void TimeAccount::add_wait(Payee& payee, Item item, TimePart part, std::uint64_t wall_ns) {
  const std::uint64_t gap_ns = advance_look(wall_ns);
  if (std::exchange(is_waiting_, true)) blocked_.extend_last_sighting(gap_ns / 2);
  settle(payee);  // the sighting may close the batch
  blocked_.add_sighting(item, part, gap_ns / 2);
  settle(payee);
  pay_ready_time(payee, item);
}

void TimeAccount::continue_wait(std::uint64_t wall_ns) {
  blocked_.extend_last_sighting(advance_look(wall_ns));
}

void TimeAccount::end_wait(std::uint64_t wall_ns) {
  const std::uint64_t gap_ns = advance_look(wall_ns);
  if (std::exchange(is_waiting_, false)) blocked_.extend_last_sighting(gap_ns / 2);
}

std::uint64_t TimeAccount::pay_ready_time(Payee& payee, Item item) {
  last_item_ = item;
  if (ready_ns_ > 0) payee.pay(item, TimePart::ready, static_cast<std::int64_t>(ready_ns_));
  return std::exchange(ready_ns_, 0);
}

void TimeAccount::settle(Payee& payee) { blocked_.settle(payee, TimePart::other, widest_.look_ns); }

void TimeAccount::catch_up(Payee& payee) {
  ticked_.add_time(std::exchange(since_overflow_ns_, 0) + std::exchange(carried_ns_, 0));
  overflow_wall_ns_ = 0;
  if (last_item_ != Item::root) pay_ready_time(payee, last_item_);
  ticked_.settle(payee, TimePart::cpu, widest_.tick_ns);
  settle(payee);
}

void TimeAccount::end_thread(Payee& payee, std::uint64_t wall_ns) {
  end_wait(wall_ns);
  sort_time(true);
  add_run_delay(run_delay_ns_);
  catch_up(payee);
  restart_task_clock(0);
}

void TimeAccount::pay_remainder(Payee& payee) {
  const std::pair<TimePart, std::uint64_t> remainders[] = {
      {TimePart::cpu, ticked_.take_time(ticked_.unpaid_ns())},
      {TimePart::ready, std::exchange(ready_ns_, 0)},
      {TimePart::other, blocked_.take_time(blocked_.unpaid_ns())}};
  for (const auto& [part, ns] : remainders) {
    if (ns > 0) payee.pay_unseen(part, ns);
  }
}

}  // namespace sonde::runtime
