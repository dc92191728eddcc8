/* Stars on a line attract each other, and their tracks go to tracks.txt.
 *
 *   cc -O2 -g -fopenmp stars.c -o stars -lm && sonde profile ./stars
 *
 * It has three faults for the manual to find: the threads get uneven shares of the pairs, the file is flushed
 * after every star, and each step leaks its table of pulls.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { stars = 1000, steps = 200 };

static double place[stars], speed[stars];

/* The pull of star j on star i, for j < i. */
float* find_pulls(void) {
  float* pulls = malloc(sizeof(float) * stars * (stars - 1) / 2);
#pragma omp parallel for
  for (int i = 0; i < stars; ++i) {
    for (int j = 0; j < i; ++j) {
      const double distance = place[j] - place[i];
      pulls[i * (i - 1) / 2 + j] = (float)(distance / sqrt(distance * distance + 1));
    }
  }
  return pulls;
}

void move(const float* pulls) {
  for (int i = 0; i < stars; ++i) {
    for (int j = 0; j < i; ++j, ++pulls) {
      speed[i] += 1e-4 * *pulls;
      speed[j] -= 1e-4 * *pulls;
    }
  }
  for (int i = 0; i < stars; ++i) place[i] += speed[i];
}

void write_tracks(FILE* file, int step) {
  for (int i = 0; i < stars; ++i) {
    fprintf(file, "%d %d %.9f\n", step, i, place[i]);
    fflush(file);
  }
}

int main(void) {
  FILE* file = fopen("tracks.txt", "w");
  if (file == NULL) {
    perror("tracks.txt");
    return 1;
  }
  for (int i = 0; i < stars; ++i) place[i] = i;
  for (int step = 0; step < steps; ++step) {
    move(find_pulls());
    write_tracks(file, step);
  }
  return fclose(file) == 0 ? 0 : 1;
}
