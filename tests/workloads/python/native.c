/* What the scripts call through ctypes, which needs no interpreter's headers. */
#include <pthread.h>
#include <time.h>

typedef void (*Callback)(void);

static double seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* It stays out of the kernel, where time is sampled only at the tick's rate. */
void native_spin(double seconds) {
  const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
  for (double left = seconds; left > 0; left = end - seconds_on(CLOCK_THREAD_CPUTIME_ID)) {
    for (const double pause = seconds_on(CLOCK_MONOTONIC) + left; seconds_on(CLOCK_MONOTONIC) < pause;) {
      for (volatile int i = 0; i < 20000; i = i + 1) continue;
    }
  }
}

void native_call_back(Callback callback) { callback(); }

static void* native_thread(void* callback) {
  (*(Callback*)callback)();
  return NULL;
}

void native_call_back_on_thread(Callback callback) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, native_thread, (void*)&callback) == 0) pthread_join(thread, NULL);
}
