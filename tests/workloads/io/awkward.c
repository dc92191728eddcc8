/* I/O that is hard to count, or to leave unharmed. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <wchar.h>

#include "../calls/cases.h"

static char bytes[100000];

static int create(const char* name) { return open(name, O_WRONLY | O_CREAT | O_TRUNC, 0644); }
static inline __attribute__((always_inline)) void put(int file, long size) {
  CHECK(write(file, bytes, size) == size);
}

static FRAME void write_short(int file) { put(file, 10); }
static FRAME void write_long(int file) { put(file, sizeof bytes); }

static FRAME void two_lines(void) {
  const int file = create("two.dat");
  for (int i = 0; i < 5000; ++i) write_short(file);
  for (int i = 0; i < 3; ++i) write_long(file);
  CHECK(fsync(file) == 0 && close(file) == 0);
}

/* Three buffers of 1000 bytes, through a macro that calls no function until the buffer is full. */
static FRAME void buffers(void) {
  FILE* file = fopen("buffered.txt", "w");
  setvbuf(file, bytes, _IOFBF, 1000);
  for (int i = 0; i < 2500; ++i) putc_unlocked('x', file);
  fclose(file);
  file = fopen("wide.txt", "w");
  CHECK(fwprintf(file, L"%d", 12345) == 5 && fclose(file) == 0);
}

static FILE* left_open;

__attribute__((destructor)) static void write_last_words(void) {
  if (left_open == NULL) return;
  fputs("last", left_open);
  CHECK(write(STDOUT_FILENO, "first ", 6) == 6);
}

static FRAME void leaves_streams_open(void) {
  left_open = fopen("open.txt", "w");
  setvbuf(left_open, bytes, _IOFBF, 1000);
  for (int i = 0; i < 2500; ++i) putc_unlocked('x', left_open);
  CHECK(setlocale(LC_CTYPE, "C.UTF-8") != NULL);
  CHECK(fputws(L"5 \u00b5s", fopen("wide.txt", "w")) >= 0);
  CHECK(fgetc(fopen("open.txt", "r")) == 'x' && fopen("empty.txt", "w") != NULL);
  fputs("second", stdout);
}

static FRAME void drops_its_buffers(void) {
  fputs("lost", fopen("dropped.txt", "w"));
  _exit(0);
}

/* One number stands for each of these in turn. */
static FRAME void reuses_a_descriptor(void) {
  int ends[2];
  const int number = create("first.dat");
  put(number, 1);
  close(number);
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && ends[0] == number);
  put(number, 20);
  CHECK(mkdir("below", 0755) == 0 && chdir("below") == 0);
  CHECK(dup2(create("second.dat"), number) == number && chdir("..") == 0);
  put(number, 300);
  errno = EDOM;
  CHECK(close(number) == 0 && errno == EDOM && write(number, bytes, 1) == -1 && errno == EBADF);
  CHECK(open((const char*)(long)number, O_RDONLY) == -1 && errno == EFAULT);
  CHECK(open("absent", O_RDONLY) == -1 && errno == ENOENT);
}

static FRAME void vforks(void) {
  const int file = create("parent.dat");
  const pid_t child = vfork(); /* NOLINT(bugprone-unsafe-functions): it is the case under test */
  if (child == 0)
    _exit(close(file) == 0 && create("child.dat") == file && write(file, bytes, 1) == 1 ? 0 : 1);
  int status = 1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  put(file, 20);
}

static FRAME void forks(void) {
  const int file = create("forked.dat");
  put(file, 1);
  const pid_t child = fork();
  if (child == 0) {
    burn(0.05);
    put(file, 20);
    _exit(0);
  }
  CHECK(waitpid(child, NULL, 0) == child);
}

static int alarm_file;
static volatile sig_atomic_t alarms;

static void on_alarm(int signal) { alarms += write(alarm_file, &signal, 1) == 1; }

static FRAME void writes_in_a_handler(void) {
  const int file = open("/dev/null", O_WRONLY);
  alarm_file = create("alarms.dat");
  signal(SIGALRM, on_alarm);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
  for (int i = 0; i < 200000; ++i) put(file, 1);
  while (alarms == 0) continue;
  signal(SIGALRM, SIG_IGN);
}

static int coroutine_file;

static void coroutine(void) {
  for (int i = 0; i < 100000; ++i) put(coroutine_file, 1);
}

static FRAME void writes_on_a_tiny_stack(void) {
  enum { guard = 16384, size = 4096 };
  static char memory[guard + size];
  static ucontext_t outside, inside;
  coroutine_file = dup(open("/dev/zero", O_WRONLY));
  put(open("/dev/null", O_WRONLY), 0); /* the loader's binding needs more stack than this has */
  getcontext(&inside);
  inside.uc_stack = (stack_t){.ss_sp = memory + guard, .ss_size = size};
  inside.uc_link = &outside;
  makecontext(&inside, coroutine, 0);
  swapcontext(&outside, &inside);
  for (int i = 0; i < guard; ++i) CHECK(memory[i] == 0);
}

static void* read_for_ever(void* stream) {
  char line[8];
  return fgets(line, sizeof line, stream);
}

/* The stream's lock must be given back on the way out. */
static FRAME void cancels_a_reader(void) {
  int ends[2];
  pthread_t reader;
  void* result = NULL;
  CHECK(pipe(ends) == 0);
  FILE* stream = fdopen(ends[0], "r");
  CHECK(pthread_create(&reader, NULL, read_for_ever, stream) == 0);
  usleep(20000);
  CHECK(pthread_cancel(reader) == 0 && pthread_join(reader, &result) == 0 && result == PTHREAD_CANCELED);
  put(ends[1], 7);
  CHECK(fgetc(stream) == 0);
}

static FRAME void many_files(void) {
  char name[40];
  CHECK(mkdir("many", 0755) == 0);
  for (unsigned i = 0; i < 3000; ++i) {
    /* A series, and names with nothing in common. */
    if (i % 2 == 0) snprintf(name, sizeof name, "many/step%u.h5", i);
    if (i % 2 != 0)
      snprintf(name, sizeof name, "many/%c%c%c", 'a' + i % 26, 'a' + i / 26 % 26, 'a' + i / 676);
    const int file = create(name);
    put(file, 1);
    close(file);
  }
  const int file = create("many/late.log");
  for (int i = 0; i < 5000; ++i) put(file, 2);
}

int main(int count, char** arguments) {
  static const struct named_case cases[] = {CASE(two_lines),
                                            CASE(buffers),
                                            CASE(leaves_streams_open),
                                            CASE(drops_its_buffers),
                                            CASE(reuses_a_descriptor),
                                            CASE(vforks),
                                            CASE(forks),
                                            CASE(writes_in_a_handler),
                                            CASE(writes_on_a_tiny_stack),
                                            CASE(cancels_a_reader),
                                            CASE(many_files),
                                            {NULL, NULL}};
  run_cases(cases, arguments);
  return count < 1;
}
