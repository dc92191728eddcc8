#include "prof-db/command/distributed.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "common/error.hpp"
#include "common/parallel.hpp"
#include "prof-db/command/command.hpp"

namespace sonde::prof {
namespace {

// A message goes in parts, since MPI counts in ints. A part that is not full is the last.
constexpr std::size_t full_part = 1 << 30;

// MPI's own waits spin, which would take the cores from the ranks that have work.
template <class Test>
void wait_until(Test is_done) {
  using namespace std::chrono_literals;
  for (auto pause = 1us; !is_done(); pause = std::min<std::chrono::microseconds>(pause * 2, 500us))
    std::this_thread::sleep_for(pause);
}

class MpiTeam : public Team {
 public:
  explicit MpiTeam(const MpiLibrary& mpi) : Team(mpi.rank(), mpi.size()), mpi_(mpi) {}

 private:
  void send(unsigned member, std::string_view bytes) override {
    for (bool more = true; more;) {
      const std::string_view part = bytes.substr(0, full_part);
      mpi_.send(member, part);
      bytes.remove_prefix(part.size());
      more = part.size() == full_part;
    }
  }

  std::string receive(unsigned member) override {
    std::string bytes;
    for (int size = full_part; size == full_part;) {
      std::optional<int> waiting;
      wait_until([&] { return (waiting = mpi_.size_of_waiting_message(member)).has_value(); });
      size = waiting.value_or(0);
      bytes.resize(bytes.size() + size);
      mpi_.receive(member, bytes.data() + bytes.size() - size, size);
    }
    return bytes;
  }

  const MpiLibrary& mpi_;
};

// Ranks that are bound to no cores of their own share the node's.
unsigned threads_for(const Launch& launch) {
  return std::clamp(std::thread::hardware_concurrency() / std::max(launch.local_size, 1U), 1U,
                    allowed_cores());
}

int run_rank(const MpiLibrary& mpi, const Launch& launch, int count, char** arguments) {
  const unsigned size = mpi.size();
  if (size == 1) {
    if (launch.rank != 0) return 0;
    if (launch.size > 1 || launch.local_size > 1)
      warn(
          "this MPI library does not understand the launcher, so rank 0 builds the database alone; SONDE_MPI "
          "chooses another");
  }
  MpiTeam team(mpi);
  try {
    Options options;
    team.together([&] { options = parse_options(count, arguments); });
    if (options.settings.threads == 0)
      options.settings.threads = size == 1 ? allowed_cores() : threads_for(launch);
    return run(std::move(options), team);
  } catch (const SharedError& error) {
    return team.leads() ? run_main([&]() -> int { throw error; }) : 1;
  }
}

}  // namespace

int run_distributed(const MpiLibrary& mpi, const Launch& launch, int count, char** arguments) {
  mpi.start();
  bool all_know = false;
  const int status = run_main([&] {
    const int result = run_rank(mpi, launch, count, arguments);
    all_know = true;
    return result;
  });
  // The others would wait for ever for a rank that has failed alone.
  if (!all_know) mpi.abort(status);
  mpi.finish();
  return status;
}

}  // namespace sonde::prof
