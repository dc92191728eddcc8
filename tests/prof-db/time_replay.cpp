// time-replay RANKS STEPS: prints the calls of a simulated job, and the CPU seconds that its build takes.
#include <cstdio>
#include <ctime>
#include <string>

#include "prof-db/builder.hpp"
#include "tests/prof-db/simulated_job.hpp"

int main(int count, char** words) {
  if (count != 3) return 2;
  const std::uint32_t ranks = std::stoul(words[1]), steps = std::stoul(words[2]);
  sonde::testing::SimulatedJob job(ranks);
  for (std::uint32_t step = 0; step < steps; ++step) {
    for (std::uint32_t rank = 0; rank < ranks; ++rank)
      job.compute(rank, "work", rank == step % ranks ? 2e-3 : 1e-3);
    job.exchange_halos();
    job.collective(sonde::testing::SimulatedJob::Kind::all_to_all);
  }
  sonde::prof::Team team;
  const std::clock_t start = std::clock();
  sonde::prof::build_database(job.inputs({.ranks_on_host = 8, .most_skew = 1e-3, .most_drift = 1e-5}),
                              {.dry_run = true, .verbosity = -1}, team);
  std::printf("%zu %f\n", job.calls(), static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}
