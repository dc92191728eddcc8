// A library whose threads Sonde's pthread_create does not see, when it is opened with RTLD_DEEPBIND or
// dlmopen.
#include <pthread.h>

static void* hidden_worker(void* work) {
  ((void (*)(void))work)();
  return NULL;
}

void run_in_thread(void* work) {
  pthread_t thread;
  pthread_create(&thread, NULL, hidden_worker, work);
  pthread_join(thread, NULL);
}
