#include <unistd.h>

#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/parallel.hpp"
#include "common/process.hpp"
#include "prof-db/command/command.hpp"
#include "prof-db/command/launch.hpp"
#include "prof-db/support/staging.hpp"

int main(int count, char** arguments) {
  using namespace sonde;
  using namespace sonde::prof;
  return run_main([&] {
    const Launch launch = detect_launch();
    Options options = parse_options(count, arguments);

    // Under a launcher, the builder that is linked to its MPI takes over.
    if (launch.size > 1 && options.action != Action::cached) {
      Command command(arguments, arguments + count);
      command.front() = tool_path("sonde-prof-" + launch.mpi);
      if (options.action == Action::build && access(command.front().c_str(), X_OK) == 0)
        exec_command(command);
      if (launch.rank != 0) return 0;
      if (options.action == Action::build)
        warn("this Sonde has no builder for this launcher's MPI, so rank 0 builds the database alone");
    }

    clean_up_on_signals();
    if (options.settings.threads == 0) options.settings.threads = allowed_cores();
    Team alone;
    return run(std::move(options), alone);
  });
}
