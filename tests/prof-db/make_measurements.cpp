// Writes a made-up job, for the end-to-end tests and the benchmarks.
//
//   make-measurements DIRECTORY RANKS NODES       random profiles of that many nodes
//   make-measurements DIRECTORY RANKS --small     one thread a rank, in a few call paths that all share
#include "common/error.hpp"
#include "common/text.hpp"
#include "tests/prof-db/profiles.hpp"

int main(int count, char** arguments) {
  using namespace sonde;
  return run_main([&] {
    if (count != 4) throw Error("usage: make-measurements DIRECTORY RANKS NODES|--small");
    const std::uint32_t ranks = parse_unsigned(arguments[2]).value_or(1);
    const auto nodes = parse_unsigned(arguments[3]);
    measurement::Process small = testing::random_process(0, 1, 30);
    small.profiles.resize(1);
    small.profiles.front().trace.clear();
    small.profiles.front().rows.clear();
    // About what the runtime keeps for a job of that size.
    testing::add_timelines(small, ranks > 1024 ? 238 : 953, ranks > 1024 ? 40 : 80);
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      small.rank = rank;
      small.host = "node" + std::to_string(rank / 64);
      for (measurement::Value& value : small.profiles.front().values)
        value.amount = value.amount * 48271 % 1'000'000'007;
      testing::save(nodes ? testing::random_process(rank, 1, *nodes) : small, arguments[1]);
    }
    return 0;
  });
}
