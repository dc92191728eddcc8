#include <cstdio>
#include <optional>
#include <vector>

#include "common/error.hpp"
#include "common/options.hpp"
#include "hpcrun-like/events/listing.hpp"
#include "hpcrun-like/events/resolve.hpp"

namespace sonde::events {
namespace {

std::string answer(const std::vector<std::string>& words) {
  Detail detail = Detail::usual;
  std::optional<std::string> default_rate;
  const Syntax syntax{
      .usage = "sonde events [OPTIONS]",
      .purpose =
          "Lists what `sonde run -e` can measure on this machine, and why the rest cannot be measured.",
      .examples = "srun -n 1 sonde events",
      .options = {{"--all", "", "add the native events of the processor and of PAPI's components",
                   [&](Option::Value) { detail = Detail::with_native; }},
                  // For `sonde run`: its completion, and the settings for the counters that follow.
                  {"--names", "", "", [&](Option::Value) { detail = Detail::names; }},
                  {"--resolve", "RATE", "", [&](Option::Value rate) { default_rate = rate; }}}};
  const CommandLine line = read_command_line(syntax, words);
  if (line.is_question) return line.answer;
  if (default_rate) return resolve_counters(line.operands, *default_rate);
  if (line.operands.empty()) return list_events(detail);
  throw Error("unknown argument '" + line.operands.front() + "'; `sonde events` takes only --all");
}

}  // namespace
}  // namespace sonde::events

int main(int argc, char** argv) {
  return sonde::run_main(
      [&] { return std::fputs(sonde::events::answer({argv + 1, argv + argc}).c_str(), stdout) < 0 ? 1 : 0; });
}
