#include "hpcrun-like/helper/helper.hpp"

#include <sched.h>
#include <sys/prctl.h>

#include <cerrno>

#include "hpcrun-like/arch/processor.hpp"
#include "hpcrun-like/arch/threads.hpp"
#include "hpcrun-like/base/inbox.hpp"
#include "hpcrun-like/handler/bell.hpp"
#include "hpcrun-like/helper/cores.hpp"
#include "hpcrun-like/helper/files.hpp"
#include "hpcrun-like/helper/foreign_threads.hpp"
#include "hpcrun-like/helper/looks.hpp"
#include "hpcrun-like/helper/writer.hpp"
#include "hpcrun-like/store/notes.hpp"
#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

constexpr long close_range_call = 436;  // older headers have no name for these two
constexpr long close_range_unshare = 2;

struct Errand {
  Errand* next;
  void (*work)(void*);
  void* argument;
  std::atomic<std::uint32_t> is_done;
};

alignas(16) char stack[64 << 10];
arch::ThreadControlBlock control_block;
constinit Inbox<Errand> errands;
std::atomic<int> thread_id = 0;
std::atomic<std::uint32_t> has_started = 0;
bool has_close_range = false;
bool is_stopping = false;
std::uint64_t earlier_cpu_ns = 0;

// With close_range the kernel copies only the first few descriptors. Without it, clone has copied them all.
// False if the table is still the program's.
bool empty_descriptor_table() {
  if (!has_close_range || system_call(close_range_call, 0, ~0U, close_range_unshare) != 0) {
    if (has_close_range && system_call(SYS_unshare, CLONE_FILES) != 0) return false;
    system_call(SYS_close, 0);  // makes room for reading the table's size
    for (long number = descriptor_table_size(); number-- > 0;) system_call(SYS_close, number);
  }
  system_call(SYS_openat, AT_FDCWD, "/", O_PATH);  // keeps task_clock_descriptor from other uses
  return true;
}

// On a rank's only core, a look that waited for the rank to block would find it blocked too often.
void ask_for_prompt_waking() {
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice, priority;
    std::uint64_t slice_ns, deadline_ns, period_ns;
  } schedule{};
  system_call(SYS_prctl, PR_SET_TIMERSLACK, 1);
  if (system_call(SYS_sched_getattr, 0, &schedule, sizeof schedule, 0) != 0 || schedule.policy != SCHED_OTHER)
    return;
  schedule.slice_ns = 100'000;
  system_call(SYS_sched_setattr, 0, &schedule, 0);
}

void run_errands() {
  for (Errand* errand = errands.take_all(); errand != nullptr;) {
    Errand* next = errand->next;
    errand->work(errand->argument);
    errand->is_done = 1;
    wake_sleepers(errand->is_done);
    errand = next;
  }
}

int serve() {
  const bool has_own_table = empty_descriptor_table();
  // The program's chroot, chdir and mount namespace are then no concern of the helper's.
  if (system_call(SYS_unshare, CLONE_FS) == 0) system_call(SYS_chdir, "/");
  if (has_own_table) thread_id = own_thread_id();
  if (!arch::tells_cache_size && has_own_table && process.cache_bytes == 0)
    process.cache_bytes = read_largest_cache_bytes();
  has_started = 1;
  wake_sleepers(has_started);
  if (!has_own_table) return 0;
  system_call(SYS_prctl, PR_SET_NAME, "sonde");
  ask_for_prompt_waking();
  for (;;) {
    helper_bell = 0;
    run_errands();
    if (is_stopping) return 0;
    const ThreadCensus census = count_threads_if_due();
    if (census.has_program_ended) {
      finish_measurement(measurement::Ending::exit, census.exit_status);
      return census.exit_status;
    }
    const std::uint64_t next_look_ns = look_if_due();
    const std::uint64_t due_ns =
        std::min({next_look_ns, write_if_due(), next_look_ns == never ? census.next_ns : never});
    if (const std::uint64_t now = now_ns(); now < due_ns)
      sleep_while(helper_bell, 0, std::min(due_ns - now, ns_per_second));
  }
}

void await_end_of(int id) {
  while (system_call(SYS_tgkill, system_call(SYS_getpid), id, 0) == 0) sleep_a_moment();
}

}  // namespace

void start_helper() {
  const AllSignalsBlocked blocked;
  has_close_range = system_call(close_range_call, ~0U, ~0U, 0) == 0;
  has_started = 0;
  is_stopping = false;
  const long flags = CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | CLONE_SETTLS |
                     (has_close_range ? CLONE_FILES : 0);
  const long id = arch::start_bare_thread(flags, stack + sizeof stack, control_block, &serve);
  while (id >= 0 && has_started == 0) sleep_while(has_started, 0, ns_per_second);
  if (thread_id != 0) return;
  if (id >= 0) await_end_of(static_cast<int>(id));
  note_absent_helper(id == -EAGAIN ? "Sonde could not start its thread (see ulimit -u)"
                                   : "Sonde could not start its thread");
}

void note_absent_helper(std::string_view cause) {
  Text<200> note;
  add_note(
      note.assign(cause, ", so waits have no call paths, and a killed process loses its profile.").view());
}

void forget_helper() {
  thread_id = 0;
  earlier_cpu_ns = 0;
  errands.take_all();
  forget_watches();
  forget_census();
  forget_file();
}

bool stop_helper() {
  const int id = thread_id;
  if (id == 0) return false;
  on_helper([] {
    drop_watches();
    close_file();
    forget_census();
    earlier_cpu_ns += cpu_ns();
    thread_id = 0;
    is_stopping = true;
  });
  await_end_of(id);
  return true;
}

void run_on_helper(void (*work)(void*), void* argument) {
  const AllSignalsBlocked blocked;
  if (thread_id == 0) {
    static std::atomic<bool> is_working = false;
    while (is_working.exchange(true)) sleep_a_moment();
    work(argument);
    close_file();
    is_working = false;
    return;
  }
  Errand errand{nullptr, work, argument, 0};
  errands.add(errand);
  ring_helper();
  while (errand.is_done == 0) sleep_while(errand.is_done, 0, ns_per_second);
}

void run_on_helper_within(std::uint64_t longest_ns, void (*work)(void*)) {
  auto* errand = static_cast<Errand*>(thread_id != 0 ? map_memory(sizeof(Errand)) : nullptr);
  if (errand == nullptr) return;
  errand->work = work;
  errands.add(*errand);
  ring_helper();
  const std::uint64_t until = now_ns() + longest_ns;
  for (std::uint64_t now = 0; errand->is_done == 0 && (now = now_ns()) < until;)
    sleep_while(errand->is_done, 0, until - now);
}

int helper_id() { return thread_id; }

std::uint64_t helper_cpu_ns() { return earlier_cpu_ns + (thread_id != 0 ? cpu_ns(thread_id) : 0); }

std::uintptr_t helper_thread_pointer() { return reinterpret_cast<std::uintptr_t>(&control_block); }

}  // namespace sonde::runtime
