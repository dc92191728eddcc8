// A Kokkos program with known kernels, allocations and copies. Its case `together` uses every other source
// too.
#include <mpi.h>
#include <unistd.h>

#include <Kokkos_Core.hpp>

#include "cases.h"

using View = Kokkos::View<double*>;

extern "C" {

FRAME void work(double seconds) { burn(seconds); }

// The most that is live is 8 MiB of `field` and 8 MiB of `copy`.
FRAME void kernels() {
  Kokkos::Profiling::pushRegion("solve");
  const View field("field", 1 << 20);
  for (int step = 0; step < 3; ++step) {
    const View scratch("scratch space", 1 << 18);
    Kokkos::parallel_for("stencil", 2, [](int) { work(0.05); });
  }
  double sum = 0;
  Kokkos::parallel_reduce(
      "norm", 10,
      [](int index, double& part) {
        work(0.01);
        part += index;
      },
      sum);
  CHECK(sum == 45);
  const View copy("copy", 1 << 20);
  Kokkos::deep_copy(copy, field);
  Kokkos::deep_copy(copy, field);
  Kokkos::Profiling::popRegion();
  Kokkos::Profiling::markEvent("solved");
  work(0.05);
}

// Debian's Kokkos has only the serial back end, so the kernel starts the threads itself.
FRAME void threaded() {
  Kokkos::parallel_for("threads", 1, [](int) {
#pragma omp parallel num_threads(2)
    work(0.1);
  });
}

FRAME void many_regions() {
  for (int i = 0; i < 60000; ++i) {
    Kokkos::Profiling::pushRegion("step");
    Kokkos::Profiling::popRegion();
  }
  const View last("last", 1 << 20);
}

FRAME void keep_bytes() {
  static void* volatile kept;
  kept = malloc(4321);
  CHECK(kept);
}

FRAME void write_bytes() { CHECK(write(STDOUT_FILENO, "written\n", 8) == 8); }

FRAME void together() {
  MPI_Init(nullptr, nullptr);
  Kokkos::Profiling::pushRegion("all");
  const View values("values", 100);
#pragma omp parallel num_threads(2)
  {
    work(0.1);
    keep_bytes();
    write_bytes();
  }
  MPI_Allreduce(MPI_IN_PLACE, values.data(), 100, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  Kokkos::Profiling::popRegion();
  MPI_Finalize();
}
}

int main(int count, char** arguments) {
  static const named_case cases[] = {CASE(kernels), CASE(threaded), CASE(many_regions), CASE(together), {}};
  Kokkos::initialize(count, arguments);
  arguments[count] = nullptr;
  run_cases(cases, arguments);
  Kokkos::finalize();
}
