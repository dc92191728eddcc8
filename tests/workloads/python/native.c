/* What the scripts call through ctypes, which needs no interpreter's headers. */
#include <pthread.h>
#include <time.h>

typedef void (*Callback)(void);

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void native_spin(double seconds) {
  for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;) {
    for (volatile int i = 0; i < 20000; i = i + 1) continue;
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
