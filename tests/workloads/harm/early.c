/* Its constructor runs before a preloaded library's, and starts a thread. */
#include <pthread.h>
#include <semaphore.h>
#include <string.h>

static pthread_t thread;
static sem_t has_work;
static void (*work)(void);

static void* early_thread(void* unused) {
  sem_wait(&has_work);
  work();
  return unused;
}

__attribute__((constructor)) static void start_early(int argc, char** argv) {
  if (argc < 2 || strcmp(argv[1], "thread_from_constructor") != 0) return;
  sem_init(&has_work, 0, 0);
  pthread_create(&thread, NULL, early_thread, NULL);
}

int give_early_thread_work(void (*given)(void)) {
  work = given;
  sem_post(&has_work);
  return pthread_join(thread, NULL);
}
