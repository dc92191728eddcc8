/* Functions that end by jumping into the C library, and so leave no frame. */
#include <poll.h>
#include <unistd.h>

__attribute__((noinline)) void rest(int by_polling) {
  getppid();
  if (by_polling) {
    poll(NULL, 0, 300); /* polls */
  } else {
    usleep(300000); /* sleeps */
  }
}

int main(int argc, char** argv) {
  (void)argv;
  rest(argc - 1);
  rest(argc);
  usleep(300000);
  return 0;
}
