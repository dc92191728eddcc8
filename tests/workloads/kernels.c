// Calls the kernels of kernels.S in turn, so that each one's frame holds the remains of the other's callers.
#include <time.h>

void keeps_sp_in_a_register(long steps);
void keeps_sp_in_memory(long steps);

__attribute__((noinline)) void first(void) {
  volatile char padding[500];
  padding[0] = 1;
  keeps_sp_in_a_register(1000000);
  padding[0] = padding[0] + 1;
}

__attribute__((noinline)) void second(void) {
  keeps_sp_in_memory(1000000);
  __asm__ volatile("");
}

int main(void) {
  while (clock() < CLOCKS_PER_SEC / 3) {
    first();
    second();
  }
  return 0;
}
