#include "hpcrun-like/runtime/lifetime.hpp"

#include <pthread.h>
#include <sys/auxv.h>
#include <ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "hpcrun-like/handler/background.hpp"
#include "hpcrun-like/handler/definitions.hpp"
#include "hpcrun-like/handler/perf_map.hpp"
#include "hpcrun-like/handler/private_task.hpp"
#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/handler/storage.hpp"
#include "hpcrun-like/python/module.hpp"
#include "hpcrun-like/runtime/description.hpp"
#include "hpcrun-like/runtime/next.hpp"
#include "hpcrun-like/runtime/plugins.hpp"
#include "hpcrun-like/runtime/reference.hpp"
#include "hpcrun-like/runtime/settings.hpp"
#include "hpcrun-like/runtime/signals.hpp"
#include "hpcrun-like/runtime/threads.hpp"
#include "hpcrun-like/sources/clock.hpp"
#include "hpcrun-like/sources/perf.hpp"

using MainFunction = int (*)(int, char**, char**);

extern "C" void* __libc_stack_end;
SONDE_EXPORT int __libc_start_main(MainFunction, int, char**, void*, void*, void*, void*);

namespace sonde::runtime {
namespace {

using measurement::Ending;

MainFunction program_main = nullptr;
bool* measuring = nullptr;
int quick_exit_status = 0;
bool file_was_removed = false;
[[gnu::tls_model("initial-exec")]] constinit thread_local SignalMask mask_before_fork = 0;

// The main thread's call paths start below this.
[[gnu::noinline]] int call_main(int count, char** arguments, char** environment) {
  const int status = program_main(count, arguments, environment);
  asm volatile("");  // keeps the call from becoming a jump
  return status;
}

// The return address that makecontext plants, at which the call paths of its coroutines end.
unwind::Address find_coroutine_exit() {
  static ucontext_t context;
  static unwind::Address stack[32];
  context.uc_stack = {stack, 0, sizeof stack};
  makecontext(&context, [] {}, 0);
  return *reinterpret_cast<unwind::Address*>(context.uc_mcontext.gregs[REG_RSP]);
}

void configure() {
  configuration.directory = setting("directory");
  configuration.rank_directory = setting("rank_directory");
  configuration.has_rank = setting("rank") != nullptr;
  configuration.rank = number_setting("rank");
  configuration.rank_count = number_setting("rank_count");
  configuration.traced = number_setting("trace") != 0;
  configuration.buffered = number_setting("buffered") != 0;
  configuration.heartbeat = number_setting("heartbeat") != 0;
  configuration.profile_children = number_setting("no_children") == 0;
  configuration.python = setting("python") != nullptr;
  configuration.period_ns = number_setting("period");
  configuration.unwinding = {{{reinterpret_cast<unwind::Address>(&call_main), thread_root()},
                              find_coroutine_exit(),
                              reinterpret_cast<unwind::Address>(__libc_stack_end)},
                             number_setting("keep_recursion") == 0};
  paused = number_setting("delay") != 0;
}

void prepare_unwinding() {
  const std::uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);
  const bool may_ask_loader = find_variable(environ, "SONDE_NO_DL_FIND_OBJECT") == nullptr;
  prepare_module_lookup(may_ask_loader ? find_symbol(RTLD_DEFAULT, "_dl_find_object") : nullptr, vdso,
                        getauxval(AT_BASE) == 0);
  if (const char* choice = setting("unwinder")) load_reference_unwinder(choice);
}

void add_sources() {
  if (const char* clock = setting("clock")) add_clock_source(clock);
  for (unsigned nth = 0; const char* event = setting("perf", nth); ++nth) add_perf_source(event);
}

// What was recorded so far is another file's.
void start_new_file() {
  forget_file();
  forget_written_definitions();
  forget_profiles();
}

// A pending signal makes the kernel begin a fork again, and a large process never gets to the end.
void before_fork() { mask_before_fork = change_signal_mask(SIG_BLOCK, mask_of(sampling_signal)); }

void after_fork_in_parent() { change_signal_mask(SIG_SETMASK, mask_before_fork); }

void after_fork_in_child() {
  *measuring = false;
  // A signal handler that forks may have interrupted Sonde halfway through a change.
  if (configuration.profile_children && !is_inside_sonde()) {
    const int saved_errno = errno;
    const AllSignalsBlocked blocked;
    inherit_perf_map();
    begin_process(true);
    forget_background_thread();
    forget_other_threads_lookups();
    start_new_file();
    notify_plugins(&SondeHooks::after_fork);
    restart_as_main_thread();
    *measuring = true;
    errno = saved_errno;
  }
  after_fork_in_parent();
}

// The flag is on a page of its own, so that a child made without the C library's fork is left alone.
bool make_measuring_flag() {
  constexpr int wipe_on_fork = 18;  // MADV_WIPEONFORK, which older headers lack
  measuring = static_cast<bool*>(map_memory(measurement::page_size));
  if (measuring != nullptr) system_call(SYS_madvise, measuring, measurement::page_size, wipe_on_fork);
  measuring_flag = measuring;
  return measuring != nullptr;
}

bool is_single_threaded() {
  const auto* flag = static_cast<const char*>(find_symbol(RTLD_DEFAULT, "__libc_single_threaded"));
  return flag != nullptr && *flag != 0;
}

void start_measuring() {
  if (!read_settings() || setting("directory") == nullptr || setting("rank_directory") == nullptr) return;
  configure();
  const bool is_child = number_setting("pid") != static_cast<std::uint64_t>(system_call(SYS_getpid));
  if (is_child && !configuration.profile_children) return;
  use_vdso_clock(getauxval(AT_SYSINFO_EHDR));
  begin_process(is_child);
  if (!make_measuring_flag() || !prepare_definitions()) return warn("there is no memory for measuring");
  describe_process(static_cast<char**>(__libc_stack_end) + 1);
  prepare_unwinding();
  add_sources();
  take_over_signal();
  // Registered before the program's handlers and the loader's, so these run after them all.
  on_exit([](int status, void* /*unused*/) { finish_process(Ending::exit, status); }, nullptr);
  at_quick_exit([] { finish_process(Ending::exit, quick_exit_status); });
  pthread_atfork(&before_fork, &after_fork_in_parent, &after_fork_in_child);
  starting_alone = is_single_threaded();
  if (!is_child) open_file();  // a child's file waits for its first sample
  starting_alone = false;
  if (configuration.python) python::prepare_process(setting("python"));
  start_plugins();
  *measuring = true;
  begin_main_thread(reinterpret_cast<unwind::Address>(__libc_stack_end));
}

}  // namespace

[[gnu::constructor]] void start_runtime() {
  static bool started = false;
  if (started || system_call(SYS_gettid) != system_call(SYS_getpid)) return;
  started = true;
  const int saved_errno = errno;
  start_measuring();
  errno = saved_errno;
}

void finish_process(Ending ending, int exit_status) {
  if (!is_measuring_this_process()) return;
  notify_plugins(&SondeHooks::process_end);
  const AllSignalsBlocked blocked;
  stop_for_process_end();
  // If the exec fails the file is started again, which other threads must not see.
  const bool is_useless =
      process.is_child && !process.has_data && (ending == Ending::exit || is_only_thread());
  file_was_removed = is_useless && remove_file();
  if (is_useless) return;
  save_perf_map();
  finish_file(ending, exit_status & 0xff);
}

void resume_process() {
  if (!is_measuring_this_process()) return;
  const AllSignalsBlocked blocked;
  if (std::exchange(file_was_removed, false)) {
    stop_background_thread();
    start_new_file();
  }
  reopen_file();
  restart_after_process_end();
}

}  // namespace sonde::runtime

using namespace sonde::runtime;

int __libc_start_main(MainFunction main, int count, char** arguments, void* initialise, void* finalise,
                      void* finalise_loader, void* stack_end) {
  program_main = main;
  return SONDE_NEXT(__libc_start_main)(&call_main, count, arguments, initialise, finalise, finalise_loader,
                                       stack_end);
}

SONDE_EXPORT void _exit(int status) {
  finish_process(Ending::exit, status);
  SONDE_NEXT(_exit)(status);
  __builtin_unreachable();
}

SONDE_EXPORT void _Exit(int status) noexcept { _exit(status); }

SONDE_EXPORT void quick_exit(int status) noexcept {
  quick_exit_status = status;
  SONDE_NEXT(quick_exit)(status);
  __builtin_unreachable();
}
