// Two threads block for 0.3 s, each in a function that keeps its return address in x30: one of the program's,
// and the C library's wait for a mutex.
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>

#define APART __attribute__((noinline))

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

APART void nap(const struct timespec* time) {
  register const struct timespec* first __asm__("x0") = time;
  register long second __asm__("x1") = 0;
  register long call __asm__("x8") = SYS_nanosleep;
  __asm__ volatile("svc #0" : "+r"(first) : "r"(second), "r"(call) : "memory");
}

APART void rest(void) {
  const struct timespec time = {.tv_nsec = 300000000};
  nap(&time);
}

static void* contend(void* unused) {
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_mutex_lock(&mutex);
  pthread_create(&thread, NULL, contend, NULL);
  rest();
  pthread_mutex_unlock(&mutex);
  return pthread_join(thread, NULL);
}
