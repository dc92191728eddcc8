// Two loops that wait for another thread, and two that look like them.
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

static inline int same(const long* one, const long* other) {
  return one[0] == other[0] && one[1] == other[1] && one[2] == other[2];
}

// Only what the instruction outside `same` does tells whose loop this is, so even `sonde struct` reads it.
const long* skip_equal(const long* next, const long* key, long size) {
  while (same(next, key)) next += size;
  return next;
}
