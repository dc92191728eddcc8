#include "hpcrun-like/helper/futex_wait.hpp"

#include <linux/futex.h>
#include <pthread.h>

#include "hpcrun-like/handler/locks.hpp"
#include "hpcrun-like/helper/helper.hpp"
#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

template <class Lock>
Lock lock_at(std::uintptr_t address) {
  Lock lock{};
  return copy_memory(helper_id(), address, &lock, sizeof lock) ? lock : Lock{};
}

bool is_own_thread(std::uint32_t id) { return system_call(SYS_tgkill, process.pid, id, 0) == 0; }

// Readers and writers sleep on two different words of a read-write lock.
int writer_of(std::uintptr_t futex) {
  using Words = decltype(pthread_rwlock_t::__data);
  for (const std::size_t offset : {offsetof(Words, __wrphase_futex), offsetof(Words, __writers_futex)}) {
    if ((futex - offset) % alignof(Words) == 0) return lock_at<Words>(futex - offset).__cur_writer;
  }
  return 0;
}

}  // namespace

FutexWait::FutexWait(const BlockingCall& call)
    : kind_(Kind::none), value_(call.arguments[2]), address_(call.arguments[0]) {
  constexpr std::uint32_t contended_by_writer = 3;  // a read-write lock's words
  if (call.number != SYS_futex || call.arguments[3] != 0) return;
  const std::uint32_t command = call.arguments[1] & FUTEX_CMD_MASK;
  const bool is_private = (call.arguments[1] & FUTEX_PRIVATE_FLAG) != 0;
  if (command == FUTEX_LOCK_PI && is_private) kind_ = Kind::inheriting_mutex;
  if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) return;
  if (!is_private) {
    // The kernel clears a thread's id when it ends, and wakes those who sleep on it.
    if (is_own_thread(value_)) kind_ = Kind::join;
  } else if (value_ == contended_mutex && command == FUTEX_WAIT) {
    kind_ = Kind::mutex;
  } else {
    kind_ = value_ == contended_by_writer ? Kind::shared_mutex : Kind::unowned;
  }
}

int FutexWait::awaited_thread() const {
  switch (kind_) {
    case Kind::mutex: {
      const auto mutex = lock_at<pthread_mutex_t>(address_).__data;
      return mutex.__lock == contended_mutex && mutex.__nusers > 0 ? std::max(mutex.__owner, 0) : 0;
    }
    case Kind::inheriting_mutex: return lock_at<int>(address_) & FUTEX_TID_MASK;
    case Kind::shared_mutex: return std::max(writer_of(address_), 0);
    case Kind::join: return static_cast<int>(value_);
    default: return 0;
  }
}

}  // namespace sonde::runtime
