// The calls of the C library that a signal cuts short despite SA_RESTART: they fail with EINTR, return early
// or transfer only a part. Each runs with the sampling signal held back. Calls that the kernel restarts, such
// as waitpid and pthread_cond_wait, need nothing, and are sampled like any other code.
#include <csignal>

#include "hpcrun-like/handler/sampling_signal.hpp"
#include "hpcrun-like/runtime/plugin_api.hpp"

namespace sonde::runtime {
namespace {

// All of these take at most six integers or pointers and return one, so one signature passes them all on.
using Word = long;
using Function = Word (*)(Word, Word, Word, Word, Word, Word);

// What an argument that points to a signal set stands for.
enum class SetUse : std::uint8_t { none, mask_while_waiting, signals_to_take };

template <SymbolName Name, SetUse Use = SetUse::none, int Argument = 0>
Word shielded(Word (&&words)[6]) {
  sigset_t set;
  if (Use != SetUse::none && words[Argument] != 0) {
    set = *reinterpret_cast<const sigset_t*>(words[Argument]);
    (Use == SetUse::mask_while_waiting ? sigaddset : sigdelset)(&set, sampling_signal);
    words[Argument] = reinterpret_cast<Word>(&set);
  }
  void* next = NextSymbol<Name>::address();
  const std::uint64_t token = sonde_runtime_begin_wait(next);
  const Word result =
      reinterpret_cast<Function>(next)(words[0], words[1], words[2], words[3], words[4], words[5]);
  sonde_runtime_end_wait(token);
  return result;
}

}  // namespace

#define SHIELD(name, ...)                                                         \
  SONDE_EXPORT Word shield_##name(Word, Word, Word, Word, Word, Word) asm(#name); \
  Word shield_##name(Word a, Word b, Word c, Word d, Word e, Word f) {            \
    return shielded<#name __VA_OPT__(, ) __VA_ARGS__>({a, b, c, d, e, f});        \
  }

// clang-format off
SHIELD(sleep) SHIELD(usleep) SHIELD(nanosleep) SHIELD(clock_nanosleep) SHIELD(thrd_sleep) SHIELD(pause)

SHIELD(poll) SHIELD(__poll_chk) SHIELD(select) SHIELD(epoll_wait)
SHIELD(ppoll, SetUse::mask_while_waiting, 3)
SHIELD(__ppoll_chk, SetUse::mask_while_waiting, 3)
SHIELD(pselect, SetUse::mask_while_waiting, 5)
SHIELD(epoll_pwait, SetUse::mask_while_waiting, 4)
SHIELD(epoll_pwait2, SetUse::mask_while_waiting, 4)
SHIELD(sigsuspend, SetUse::mask_while_waiting, 0)

SHIELD(sigwait, SetUse::signals_to_take, 0)
SHIELD(sigwaitinfo, SetUse::signals_to_take, 0)
SHIELD(sigtimedwait, SetUse::signals_to_take, 0)
SHIELD(signalfd, SetUse::signals_to_take, 1)

SHIELD(sem_wait) SHIELD(sem_timedwait) SHIELD(sem_clockwait) SHIELD(semop) SHIELD(semtimedop)
SHIELD(msgrcv) SHIELD(msgsnd) SHIELD(aio_suspend) SHIELD(aio_suspend64) SHIELD(tcdrain)

SHIELD(read) SHIELD(__read_chk) SHIELD(readv) SHIELD(write) SHIELD(writev)
SHIELD(sendfile) SHIELD(sendfile64) SHIELD(splice) SHIELD(copy_file_range) SHIELD(getrandom)

SHIELD(accept) SHIELD(accept4) SHIELD(connect)
SHIELD(recv) SHIELD(__recv_chk) SHIELD(recvfrom) SHIELD(__recvfrom_chk) SHIELD(recvmsg) SHIELD(recvmmsg)
SHIELD(send) SHIELD(sendto) SHIELD(sendmsg) SHIELD(sendmmsg)
// clang-format on

}  // namespace sonde::runtime
