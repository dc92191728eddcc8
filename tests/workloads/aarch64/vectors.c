// Works below a frame whose size depends on the length of SVE's vectors, also in a signal handler. The
// argument is the length that it asks for, in bytes. It fails if a sample changes a vector.
#include <arm_sve.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/time.h>

#define APART __attribute__((noinline))

static volatile sig_atomic_t is_done;

static void handle(int number) {
  for (int turn = 0; turn < 50000000; ++turn) __asm__ volatile("");
  is_done = number;
}

APART svint64_t add_up(svint64_t sum) {
  while (!is_done) {
    sum = svadd_n_s64_x(svptrue_b64(), sum, 1);
    __asm__ volatile("" : "+w"(sum));
  }
  return sum;
}

APART int keeps_vectors(void) {
  svint64_t kept = svindex_s64(0, 1);
  __asm__ volatile("" : "+m"(kept));
  const svint64_t sum = svsub_s64_x(svptrue_b64(), add_up(kept), kept);
  __asm__ volatile("" : "+m"(kept));
  return svminv_s64(svptrue_b64(), sum) != svmaxv_s64(svptrue_b64(), sum);
}

int main(int count, char** arguments) {
  const struct itimerval once = {.it_value = {.tv_usec = 200000}};
  if (count != 2 || prctl(PR_SVE_SET_VL, atoi(arguments[1])) != atoi(arguments[1])) return 2;
  signal(SIGVTALRM, handle);
  setitimer(ITIMER_VIRTUAL, &once, NULL);
  return keeps_vectors() != 0 ? 3 : 0;
}
