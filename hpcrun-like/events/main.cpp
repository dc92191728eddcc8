#include <cstdio>
#include <vector>

#include "common/error.hpp"
#include "hpcrun-like/events/listing.hpp"
#include "hpcrun-like/events/resolve.hpp"

namespace {

constexpr const char* usage =
    "Usage: sonde events [--all]\n\n"
    "Lists what `sonde run -e` can measure on this machine, and why the rest cannot be measured.\n\n"
    "  --all  add the native events of the processor and of PAPI's components\n\n"
    "Example: srun -n 1 sonde events\n";

std::string answer(const std::vector<std::string>& words) {
  using namespace sonde::events;
  if (words.empty()) return list_events(false);
  // For the launcher: --resolve DEFAULT-RATE EVENT...
  if (words[0] == "--resolve" && words.size() > 2)
    return resolve_counters(std::span(words).subspan(2), words[1]);
  if (words[0] == "--help" || words[0] == "-h") return usage;
  if (words.size() == 1 && words[0] == "--all") return list_events(true);
  throw sonde::Error("unknown argument '" + words[words[0] == "--all" ? 1 : 0] +
                     "'; `sonde events` takes only --all");
}

}  // namespace

int main(int argc, char** argv) {
  return sonde::run_main(
      [&] { return std::fputs(answer({argv + 1, argv + argc}).c_str(), stdout) < 0 ? 1 : 0; });
}
