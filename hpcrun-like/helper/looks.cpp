#include "hpcrun-like/helper/looks.hpp"

#include <utility>

#include "hpcrun-like/base/arena.hpp"
#include "hpcrun-like/base/random.hpp"
#include "hpcrun-like/handler/clock.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/handler/thread_states.hpp"
#include "hpcrun-like/helper/files.hpp"
#include "hpcrun-like/helper/helper.hpp"
#include "hpcrun-like/helper/watch.hpp"
#include "hpcrun-like/store/notes.hpp"
#include "hpcrun-like/store/process.hpp"
#include "hpcrun-like/time/look_budget.hpp"
#include "hpcrun-like/time/slowdown.hpp"

namespace sonde::runtime {
namespace {

using measurement::Entry;
using measurement::Placeholder;

// Threads that stay in one wait take turns, so that a pool of any size costs the same.
constexpr std::uint64_t ns_per_dormant_look = 1'000'000;
constexpr std::uint64_t least_dormant_looks = 4;  // in a round

// Watches are listed in the order of the threads' states, and are never removed.
struct Entrant {
  Entrant* next;
  Watch watch;
};

struct Rounds {
  Entrant* first = nullptr;
  Entrant* last = nullptr;
  Entrant* next_dormant = nullptr;
  std::uint32_t seen_events = 0;
  bool is_fresh = false;
  std::uint64_t last_ns = 0;
  std::uint64_t due_ns = 0;
  std::uint64_t last_wait_ns = 0;
  std::uint64_t cpu_ns = 0;
  LookBudget budget;
  std::uint64_t unaccounted_paid_ns = 0;
  std::uint64_t busiest_cpu_ns = 0;  // of any thread so far
  bool has_noted_ticks = false;
};

constinit Rounds rounds;

template <class Visit>
void for_each_watch(Visit visit) {
  for (Entrant* entrant = rounds.first; entrant != nullptr; entrant = entrant->next) visit(entrant->watch);
}

// False if nothing has changed.
bool refresh_watches(std::uint64_t now) {
  const std::uint32_t events = thread_events;
  if (std::exchange(rounds.seen_events, events) == events && std::exchange(rounds.is_fresh, true))
    return false;
  for (Thread* thread = rounds.last != nullptr ? rounds.last->watch.thread().next : first_thread;
       thread != nullptr; thread = thread->next) {
    auto* entrant = static_cast<Entrant*>(keep_memory(sizeof(Entrant)));
    if (entrant == nullptr) break;
    entrant->watch.attach(*thread);
    (rounds.last != nullptr ? rounds.last->next : rounds.first) = entrant;
    rounds.last = entrant;
  }
  for_each_watch([&](Watch& watch) { watch.refresh(now); });
  return true;
}

// True if any thread has begun a wait.
bool make_round(std::uint64_t dormant_looks) {
  bool has_found_wait = false;
  std::uint64_t dormant = 0;
  for_each_watch([&](Watch& watch) {
    if (!watch.is_active()) return;
    if (watch.is_dormant()) {
      ++dormant;
    } else {
      has_found_wait |= watch.look();
      rounds.busiest_cpu_ns = std::max(rounds.busiest_cpu_ns, watch.last_cpu_ns());
    }
  });
  dormant_looks = std::min(dormant_looks, dormant);
  for (unsigned laps = 0; dormant_looks > 0 && laps < 2;) {
    Entrant* entrant = rounds.next_dormant != nullptr ? rounds.next_dormant : rounds.first;
    rounds.next_dormant = entrant->next;
    laps += entrant->next == nullptr ? 1 : 0;
    if (!entrant->watch.is_active() || !entrant->watch.is_dormant()) continue;
    has_found_wait |= entrant->watch.look();
    --dormant_looks;
  }
  return has_found_wait;
}

// Nothing shows whether a program keeps step with the tick, so the reader has to know that it may.
void note_if_only_ticks_sample() {
  constexpr std::uint64_t least_ticks = 25;
  if (clock_settings.has_task_clock || rounds.busiest_cpu_ns < least_ticks * clock_settings.tick_ns ||
      std::exchange(rounds.has_noted_ticks, true))
    return;
  Text<200> note;
  add_note(note.assign("Perf events are refused, so samples fall on the kernel's tick. Shares are wrong for "
                       "work that is paced by the clock at a multiple of ",
                       clock_settings.tick_ns / 1000, " µs.")
               .view());
}

void look(std::uint64_t now) {
  const std::uint64_t dormant_looks = (now - std::exchange(rounds.last_ns, now)) / ns_per_dormant_look;
  if (make_round(std::max(dormant_looks, least_dormant_looks)) || rounds.last_wait_ns == 0)
    rounds.last_wait_ns = now;
  note_if_only_ticks_sample();

  const std::uint64_t used_ns = cpu_ns();
  const std::uint64_t cost_ns = used_ns - std::min(used_ns, std::exchange(rounds.cpu_ns, used_ns));
  const std::uint64_t interval_ns = look_interval_ns(
      clock_settings.spacing().look_ns, now - rounds.last_wait_ns, clock_settings.full_rate_samples == 0);
  const std::uint64_t mean_ns = std::max(interval_ns, rounds.budget.spend(now, cost_ns));
  rounds.due_ns = now + random_between(mean_ns / 2, mean_ns * 3 / 2);
}

bool has_samples(Thread& thread) { return thread.profile.counters().samples > 0; }

// What accrued after a thread's last sample has no call path, but it has an amount.
void pay_remainder(Thread& from, Thread& into) {
  ProfilePayee payee(into.profile, from.entry);
  if (clock_settings.is_on) from.account.pay_remainder(payee);
  from.charges.clear();
  for (Slot* slot = from.slots; Source * source : sources()) source->take_remainder(*slot++, from.charges);
  if (from.charges.all().empty()) return;
  const Item item = payee.item_of(Placeholder::unsampled);
  for (const Charge& charge : from.charges.all()) into.profile.charge(item, charge.metric, charge.amount);
}

// Visits the threads that are not in the middle of a sample, which wait meanwhile.
template <class Visit>
void for_each_idle_thread(Visit visit) {
  for_each_thread([&](Thread& thread) {
    if (!try_hold(thread, Holder::helper)) return;
    visit(thread);
    let_go(thread);
  });
}

// Of threads that came and went unseen, and of the ends of all threads. It cannot be told from a plug-in's.
void pay_unaccounted_time(Thread& collector, std::uint64_t process_ns) {
  constexpr std::uint64_t least_ns = 2'000'000;  // below this it is the time that ending takes
  if (!clock_settings.is_on || process.has_threads_of_plugins || process.paused_wall.total(now_ns()) > 0)
    return;
  std::uint64_t known_ns = process.cpu_at_start_ns + helper_cpu_ns() + rounds.unaccounted_paid_ns;
  for_each_thread([&](Thread& thread) { known_ns += thread.account.total_cpu_ns(); });
  if (process_ns < known_ns + least_ns) return;
  rounds.unaccounted_paid_ns += process_ns - known_ns;
  ProfilePayee(collector.profile, Entry::application_thread).pay_unseen(TimePart::cpu, process_ns - known_ns);
}

}  // namespace

std::uint64_t look_if_due() {
  if (!clock_settings.is_on) return never;
  const std::uint64_t now = now_ns();
  if (refresh_watches(now)) for_each_watch([](Watch& watch) { watch.grant_task_clock(); });
  const Slowdown slowdown = slowdown_at(now, rounds.busiest_cpu_ns,
                                        {process.windows_ns, process.window_from_ns, process.window_to_ns},
                                        clock_settings.first_period_ns, clock_settings.full_rate_samples);
  // Threads get a new period at a look.
  if (process.slowdown.exchange(slowdown.factor) != slowdown.factor || now >= rounds.due_ns) look(now);
  return std::min(rounds.due_ns, slowdown.until_ns);
}

// Threads too short for a sample would each add a nearly empty profile, so another's takes their time.
void settle_all_time() {
  const std::uint64_t process_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
  if (clock_settings.is_on) {
    refresh_watches(now_ns());
    for_each_watch([](Watch& watch) { watch.finish(); });
  }
  Thread* collector = first_thread;
  for_each_idle_thread([&](Thread& thread) {
    if (!has_samples(thread)) return;
    pay_remainder(thread, thread);
    if (collector->entry == Entry::main_thread || !has_samples(*collector)) collector = &thread;
  });
  if (collector == nullptr || !try_hold(*collector, Holder::helper)) return;
  for_each_idle_thread([&](Thread& thread) { pay_remainder(thread, *collector); });
  pay_remainder(*collector, *collector);
  pay_unaccounted_time(*collector, process_ns);
  let_go(*collector);
}

void drop_watches() {
  for_each_watch([](Watch& watch) { watch.drop(); });
  rounds.is_fresh = false;
  rounds.cpu_ns = 0;
}

void forget_watches() { rounds = {}; }

}  // namespace sonde::runtime
