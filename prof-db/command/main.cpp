#include <algorithm>
#include <csignal>

#include "common/error.hpp"
#include "common/parallel.hpp"
#include "common/process.hpp"
#include "common/scratch.hpp"
#include "prof-db/command/command.hpp"
#include "prof-db/command/distributed.hpp"
#include "prof-db/command/launch.hpp"

namespace sonde::prof {
namespace {

int start(int count, char** arguments) {
  // A viewer needs its database whichever rank it is.
  const Command command(arguments, arguments + count);
  const bool is_for_viewer =
      std::ranges::any_of(command, [](const std::string& word) { return word.starts_with("--cached"); });
  const Launch launch = is_for_viewer ? Launch() : detect_launch();

  clean_up_on_signals();
  std::signal(SIGPIPE, SIG_IGN);
  if (launch.is_parallel) {
    if (const auto mpi = MpiLibrary::load(launch.mpi)) return run_distributed(*mpi, launch, count, arguments);
    if (launch.rank != 0) return 0;
    if (launch.size > 1 || launch.local_size > 1)
      warn(
          "no MPI library for this launcher is found, so rank 0 does the work alone; SONDE_MPI can give the "
          "path of one");
  }

  Options options = parse_options(count, arguments);
  if (options.settings.threads == 0) options.settings.threads = allowed_cores();
  Team alone;
  return run(std::move(options), alone);
}

}  // namespace
}  // namespace sonde::prof

int main(int count, char** arguments) {
  return sonde::run_main([&] { return sonde::prof::start(count, arguments); });
}
