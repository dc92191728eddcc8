// Two ranks of a job, from their files to every view: the replay of windows of MPI calls and of NCCL's
// kernels, the sources' tables, the diagnosis of hangs, and the choice of a sample of ranks.
#include "tests/fuzz/fuzz.hpp"
#include "tests/fuzz/small_job.hpp"
#include "tests/support/paths.hpp"

namespace sonde::fuzz {

using Fault = testing::LargeJob::Fault;

std::vector<std::string> seeds() {
  std::vector<std::string> all;
  for (const Fault fault : {Fault::none, Fault::stuck, Fault::ring, Fault::crashed})
    all.push_back(joined({rank_file(0, fault), rank_file(1, fault)}));
  all.push_back(joined({rank_file(0, Fault::none, true), rank_file(1, Fault::none, true)}));
  return all;
}

void test_one(Bytes input) {
  static const testing::ScratchDirectory scratch;
  if (!exists(scratch / "job")) {
    for (std::uint32_t rank = 0; rank < job_ranks; ++rank)
      save_rank(scratch / "job", rank, rank_file(rank, Fault::none));
  }
  for (std::uint32_t rank = 0; const Bytes part : parts_of(input, 2))
    save_rank(scratch / "job", rank++, as_text(part));
  for (const bool as_sample : {false, true}) {
    build_job(scratch / "job", scratch / "database", as_sample);
    write_views(scratch / "database");
  }
}

}  // namespace sonde::fuzz
