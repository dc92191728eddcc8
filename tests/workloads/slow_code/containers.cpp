// containers NAME SECONDS: as kernels.c, for C++'s small functions.
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>

struct Particle {
  double position = 0, speed = 1;
};

__attribute__((noinline)) void advance(std::vector<Particle>& particles) {
  for (Particle& particle : particles) particle.position += 0.1 * particle.speed;
}

int main(int count, char** words) {
  if (count != 3) return 2;
  std::vector<Particle> particles(1000);
  long rounds = 0;
  for (; static_cast<double>(std::clock()) / CLOCKS_PER_SEC < std::atof(words[2]); ++rounds) {
    for (int turn = 0; turn < 200; ++turn) advance(particles);
  }
  std::printf("%g %ld\n", static_cast<double>(std::clock()) / CLOCKS_PER_SEC, rounds);
}
