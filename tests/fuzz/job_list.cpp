// What `sonde jobs` keeps of a job in its folder.
#include "tests/fuzz/fuzz.hpp"
#include "viewer-cli/jobs/job.hpp"

namespace sonde::fuzz {

std::vector<std::string> seeds() {
  const viewer::JobSummary job{.name = "7",
                               .stamp = 1ULL << 60,
                               .state = "finished",
                               .command = "./app \xff",
                               .wall_seconds = 1.5,
                               .ranks = 512,
                               .finding = "Load imbalance"};
  return {viewer::encode_jobs({job}), viewer::encode_jobs({job, {}})};
}

void test_one(Bytes input) {
  const std::string again = viewer::encode_jobs(viewer::decode_jobs(as_text(input)));
  require(viewer::encode_jobs(viewer::decode_jobs(again)) == again, "what was read can be kept");
}

}  // namespace sonde::fuzz
