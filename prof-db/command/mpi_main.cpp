// The builder under MPI. This file alone is compiled for each MPI library.
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <thread>

#include "common/error.hpp"
#include "common/parallel.hpp"
#include "common/scratch.hpp"
#include "prof-db/command/command.hpp"
#include "prof-db/command/launch.hpp"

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
  using Team::Team;

 private:
  void send(unsigned member, std::string_view bytes) override {
    for (bool more = true; more;) {
      const std::string_view part = bytes.substr(0, full_part);
      MPI_Send(part.data(), static_cast<int>(part.size()), MPI_BYTE, static_cast<int>(member), 0,
               MPI_COMM_WORLD);
      bytes.remove_prefix(part.size());
      more = part.size() == full_part;
    }
  }

  std::string receive(unsigned member) override {
    std::string bytes;
    for (int size = full_part; size == full_part;) {
      MPI_Status status;
      wait_until([&] {
        int has_come = 0;
        MPI_Iprobe(static_cast<int>(member), 0, MPI_COMM_WORLD, &has_come, &status);
        return has_come != 0;
      });
      MPI_Get_count(&status, MPI_BYTE, &size);
      bytes.resize(bytes.size() + size);
      MPI_Recv(bytes.data() + bytes.size() - size, size, MPI_BYTE, static_cast<int>(member), 0,
               MPI_COMM_WORLD, &status);
    }
    return bytes;
  }
};

// Ranks that are bound to no cores of their own share the node's.
unsigned threads_for(const Launch& launch) {
  return std::clamp(std::thread::hardware_concurrency() / std::max(launch.local_size, 1U), 1U,
                    allowed_cores());
}

int run_rank(int count, char** arguments) {
  int rank = 0, size = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const Launch launch = detect_launch();
  if (size == 1 && launch.is_parallel) {
    if (launch.rank != 0) return 0;
    if (launch.size > 1 || launch.local_size > 1)
      warn(
          "this MPI library does not understand the launcher, so rank 0 builds the database alone; SONDE_MPI "
          "chooses another");
  }
  MpiTeam team(rank, size);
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
}  // namespace sonde::prof

int main(int count, char** arguments) {
  sonde::clean_up_on_signals();
  std::signal(SIGPIPE, SIG_IGN);
  int provided = 0;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
  bool all_know = false;
  const int status = sonde::run_main([&] {
    const int result = sonde::prof::run_rank(count, arguments);
    all_know = true;
    return result;
  });
  // The others would wait for ever for a rank that has failed alone.
  if (!all_know) MPI_Abort(MPI_COMM_WORLD, status);
  MPI_Finalize();
  return status;
}
