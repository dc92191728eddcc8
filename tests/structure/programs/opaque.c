// Built as a library, so that not even link-time optimisation sees what these do.
#include <stdlib.h>

static volatile int sink;

void work(int value) { sink = value; }
int more(int value) { return sink + value; }
void rarely(int value) { sink = -value; }
void fail(int value) { exit(value); }
