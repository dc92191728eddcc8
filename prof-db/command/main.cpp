#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/parallel.hpp"
#include "common/process.hpp"
#include "common/scratch.hpp"
#include "prof-db/command/command.hpp"
#include "prof-db/command/launch.hpp"

namespace sonde::prof {
namespace {

int start(int count, char** arguments) {
  // A viewer needs its database whichever rank it is.
  Command command(arguments, arguments + count);
  const Launch launch =
      std::find(command.begin(), command.end(), "--cached") == command.end() ? detect_launch() : Launch();

  // Under a launcher, the builder that is linked to its MPI takes over.
  if (launch.is_parallel) {
    command.front() = tool_path("sonde-prof-" + launch.mpi);
    if (access(command.front().c_str(), X_OK) == 0) exec_command(command);
    if (launch.rank != 0) return 0;
    if (launch.size > 1 || launch.local_size > 1)
      warn("this Sonde has no builder for this launcher's MPI, so rank 0 does the work alone");
  }

  clean_up_on_signals();
  std::signal(SIGPIPE, SIG_IGN);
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
