// make-large-job DIRECTORY RANKS RANKS_ON_HOST STEPS COLD_NODES FAULT CULPRIT: writes the job of
// large_job.hpp.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "common/error.hpp"
#include "common/parallel.hpp"
#include "common/text.hpp"
#include "tests/prof-db/large_job.hpp"

int main(int count, char** words) {
  using namespace sonde;
  using Fault = testing::LargeJob::Fault;
  return run_main([&] {
    constexpr std::array<std::string_view, 11> faults{"none",   "slow",    "slow_node", "crowded",
                                                      "writer", "crashed", "absent",    "stuck",
                                                      "killed", "crossed", "ring"};
    if (count != 8 || std::ranges::count(faults, words[6]) == 0)
      throw Error("usage: make-large-job DIRECTORY RANKS RANKS_ON_HOST STEPS COLD_NODES FAULT CULPRIT");
    const auto number = [&](int index) {
      return static_cast<std::uint32_t>(parse_unsigned(words[index]).value());
    };
    const testing::LargeJob job{number(2),
                                number(3),
                                number(4),
                                number(5),
                                static_cast<Fault>(std::ranges::find(faults, words[6]) - faults.begin()),
                                number(7)};
    std::filesystem::create_directories(words[1]);
    parallel_for(job.ranks, allowed_cores(), [&](std::size_t rank, unsigned /*worker*/) {
      if (job.fault == Fault::absent && rank == job.culprit) return;
      const measurement::Process process = job.process_of(rank);
      const std::string directory = fmt::format("{}/rank-{:06}", words[1], rank);
      std::filesystem::create_directory(directory);
      std::ofstream file(fmt::format("{}/{}-{}-0.sonde", directory, process.host, process.pid),
                         std::ios::binary);
      if (!(file << job.file_of(process) << std::flush)) throw Error("cannot write in " + directory);
    });
    return 0;
  });
}
