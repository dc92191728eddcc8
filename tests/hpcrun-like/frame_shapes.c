// Functions whose frames only the frame pointer describes, some with remains of earlier calls in them. Each
// case calls `compare_walks`. The file is compiled with several sets of flags.
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

void compare_walks(void);
extern int repeats_a_function;

static volatile int some = 9000;
static volatile int few = 16;

APART static void fixed(void) {
  char buffer[20000];
  USE(buffer);
  compare_walks();
  USE(buffer);
}

APART static void variable(int size) {
  char buffer[size];
  USE(buffer);
  if (size != few) compare_walks();  // NOLINT(bugprone-signal-handler): the signal is raised on purpose
  USE(buffer);
}

APART static void padded_variable(void) {
  char buffer[2000];
  variable(few);
  USE(buffer);
}

APART static void padded_fixed(void) {
  char buffer[2000];
  fixed();
  USE(buffer);
}

static void after_the_same_functions(void) {
  repeats_a_function = 1;
  padded_fixed();
  fixed();
  padded_variable();
  variable(some);
  USE(0);
}

APART static void aligned(int size) {
  _Alignas(256) char block[256];
  char* more = alloca(size);
  USE(block);
  USE(more);
  compare_walks();
  USE(block);
}

static void realigned(void) {
  _Alignas(4096) char page[64];
  compare_walks();
  aligned(some);
  USE(page);
}

static int order(const void* left, const void* right) { return *(const int*)left - *(const int*)right; }

APART static void sort(void) {
  int numbers[500] = {3, 1, 2};
  qsort(numbers, 500, sizeof *numbers, order);
  USE(numbers);
}

static void after_its_own_callbacks(void) {
  sort();
  char* buffer = alloca(some);
  USE(buffer);
  compare_walks();
  USE(buffer);
}

static void in_a_loop(void) {
  for (int round = 0; round < few; ++round) {
    if (round % 4 == 1) USE(alloca(512));
    compare_walks();
  }
}

APART static void tail_caller(void) { variable(some); }

static void by_a_tail_call(void) {
  repeats_a_function = 1;
  padded_variable();
  tail_caller();
  USE(0);
}

APART static void recurse(int depth) {
  char buffer[some / 10];
  if (depth > 0) recurse(depth - 1);
  if (depth == 0) compare_walks();
  USE(buffer);
}

static void recursive(void) {
  recurse(3);
  USE(0);
}

static void in_a_switch(void) {
  char buffer[3000];
  for (int round = 0; round < few; ++round) {
    switch (round) {
      case 0: sort(); break;
      case 1: padded_variable(); break;
      case 2: buffer[few] = 1; break;
      case 3: some = some + 1; break;
      case 4: some = some - 1; break;
      case 5: compare_walks(); break;
      default: USE(buffer);
    }
  }
}

static void handle(int signal_number) {
  variable(some + signal_number);
  USE(0);
}

static void in_a_signal_handler(void) {
  signal(SIGUSR1, handle);
  raise(SIGUSR1);
  repeats_a_function = 1;
  variable(some);
  USE(0);
}

APART static void handler_of_large(int size) {
  char buffer[size];
  USE(buffer);
  if (size != few) compare_walks();
  USE(buffer);
}

APART static void handler_of_small(int size) {
  char buffer[2000];
  handler_of_large(size);
  USE(buffer);
}

APART static void jump_to_variable(int size) { variable(size); }

APART static void padded_call(int size) {
  char buffer[2000];
  variable(size);
  USE(buffer);
}

// The second call leaves the frames of the first intact, and they fit as well as its own.
APART static void dispatch(void (*first)(int), void (*second)(int)) {
  void (*volatile handlers[])(int) = {first, second};
  for (volatile int turn = 0; turn < 2; ++turn) handlers[turn](turn == 0 ? few : some);
}

static volatile int wanted;

// These have a way to their call that allocates nothing.
APART static void sometimes_variable(int size) {
  char* buffer = NULL;
  USE(&buffer);
  if (size != few) buffer = alloca(wanted);
  USE(buffer);
  if (some == size) compare_walks();
  USE(buffer);
}

APART static void often_fixed(int size) {
  char* buffer = NULL;
  USE(&buffer);
  for (int taken = 0; size != few && taken < wanted; taken += 32) USE(alloca(16));
  if (some == size) compare_walks();
  USE(buffer);
}

static void (*volatile padded_target)(int);

APART static void padded_pointer(int size) {
  char buffer[2000];
  padded_target(size);
  USE(buffer);
}

// One of the sizes puts the earlier call's return address where a frame without `alloca` has its own.
static void over_an_earlier_frame(void (*function)(int)) {
  padded_target = function;
  for (wanted = 1900; wanted < 2200; wanted = wanted + 16) dispatch(padded_pointer, function);
}

static void through_one_pointer(void) {
  over_an_earlier_frame(sometimes_variable);
  over_an_earlier_frame(often_fixed);
  dispatch(handler_of_small, handler_of_large);
  dispatch(padded_call, jump_to_variable);
  USE(0);
}

// A constant that happens to be the distance to a function.
#ifdef __x86_64__
#define LOOK_ALIKES(function) __asm__ volatile(".byte 0xb8\n.long " #function " - 1f\n1:" : : : "eax")
#else
#define LOOK_ALIKES(function)
#endif

APART static void called_by_name(int size) {
  char buffer[size];
  USE(buffer);
  compare_walks();
  USE(buffer);
}

APART static void callback(int size) {
  called_by_name(size);
  LOOK_ALIKES(called_by_name);
  USE(0);
}

// No pointer can lead to `called_by_name`, so its caller is certain.
static void under_a_pointer(void) {
  void (*volatile pointer)(int) = callback;
  pointer(some);
  USE(0);
}

APART static void seldom_variable(int size) {
  char* buffer = NULL;
  USE(&buffer);
  if (size == few) buffer = alloca(some);
  USE(buffer);
  compare_walks();
  USE(buffer);
}

APART static void jump_to_seldom_variable(int size) { seldom_variable(size); }

APART static void call_seldom_variable(int size) {
  seldom_variable(size);
  USE(0);
}

// A pointer could lead there by a tail call, but the frame has not grown, and its call is by name.
static void beside_a_tail_call(void) {
  void (*volatile pointer)(int) = jump_to_seldom_variable;
  pointer = call_seldom_variable;
  pointer(some);
  USE(0);
}

void (*const DOUBTFUL)(void) = through_one_pointer;

void (*const SHAPES[])(void) = {after_the_same_functions,
                                realigned,
                                after_its_own_callbacks,
                                in_a_loop,
                                by_a_tail_call,
                                recursive,
                                in_a_switch,
                                in_a_signal_handler,
                                under_a_pointer,
                                beside_a_tail_call,
                                NULL};
