/* small_calls FAULT COUNT [fixed]: each fault writes or reads the same bytes with and without its remedy. */
#include <fcntl.h>
#include <unistd.h>

#include "../calls/cases.h"

static char record[32] = "a record of thirty-two letters.";
static long count;
static int is_fixed;

static FRAME void flushes(void) {
  FILE* file = fopen("records.log", "w");
  for (long i = 0; i < count; ++i) {
    fwrite(record, 1, sizeof record, file);
    if (!is_fixed) fflush(file); /* flushes */
  }
  fclose(file);
}

static FRAME void reads(void) {
  static char buffer[1 << 20];
  const int file = open("input.dat", O_RDWR | O_CREAT | O_TRUNC, 0644);
  CHECK(ftruncate(file, count * 16) == 0);
  while (read(file, buffer, is_fixed ? sizeof buffer : 16) > 0) continue; /* reads */
  close(file);
}

static FRAME void reopens(void) {
  FILE* file = NULL;
  unlink("history.log");
  for (long i = 0; i < count; ++i) {
    if (file == NULL) file = fopen("history.log", "a"); /* reopens */
    fwrite(record, 1, sizeof record, file);
    if (is_fixed && i + 1 < count) continue;
    fclose(file);
    file = NULL;
  }
}

static FRAME void syncs(void) {
  const int file = open("journal.dat", O_WRONLY | O_CREAT | O_TRUNC, 0644);
  for (long i = 0; i < count; ++i) {
    CHECK(write(file, record, sizeof record) == sizeof record);
    if (!is_fixed || i + 1 == count) fsync(file); /* syncs */
  }
  close(file);
}

int main(int argument_count, char** arguments) {
  static const struct named_case cases[] = {
      CASE(flushes), CASE(reads), CASE(reopens), CASE(syncs), {NULL, NULL}};
  CHECK(argument_count >= 3);
  count = atol(arguments[2]);
  is_fixed = argument_count > 3;
  arguments[2] = NULL;
  run_cases(cases, arguments);
  return 0;
}
