// Two loops that wait for another thread, and one that looks like them.
#include <stdatomic.h>

void poll_flag(atomic_int* flag) {
  while (atomic_load_explicit(flag, memory_order_acquire) == 0) continue;
}

void take_lock(atomic_int* lock) {
  while (atomic_exchange(lock, 1) != 0) continue;
}

const long* find_zero(const long* next) {
  while (*next != 0) ++next;
  return next;
}
