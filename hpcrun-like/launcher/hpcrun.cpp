#include "hpcrun-like/launcher/hpcrun.hpp"

#include <algorithm>

#include "common/environment.hpp"
#include "common/text.hpp"
#include "hpcrun-like/launcher/program.hpp"

namespace sonde::launcher {
namespace {

// The longest end of `word` that names a program is split off, and what is left is the event.
bool split_glued(const std::string& word, std::string& event, std::string& program) {
  for (std::size_t length = 2; length < word.size(); ++length) {
    if (!is_program(word.substr(length))) continue;
    program = word.substr(length);
    event = word.substr(0, length);
    return true;
  }
  return false;
}

void unglue_program(Options& options) {
  if (!options.command.empty() && is_program(options.command[0])) return;
  std::string event;
  std::string program;
  if (!options.events.empty() && split_glued(options.events.back(), event, program)) {
    options.events.back() = event;
    options.command.insert(options.command.begin(), program);
  } else if (!options.command.empty() && split_glued(options.command[0], event, program)) {
    options.events.push_back(event);
    options.command[0] = program;
  }
}

}  // namespace

bool is_bare_event(std::span<const std::string> words) {
  return words.size() > 1 && (words[1] == "-e" || words[1] == "-c" || words[1] == "-t") &&
         !is_program(words[0]) && words[0].find('/') == std::string::npos;
}

void follow_hpcrun(Options& options) {
  unglue_program(options);
  std::string listed = variable("HPCRUN_EVENT_LIST");
  std::ranges::replace(listed, ';', ' ');
  for (const std::string& event : split(listed, ' ')) {
    if (!event.empty()) options.events.push_back(event);
  }
  const std::string trace = variable("HPCRUN_TRACE");
  options.trace |= !trace.empty() && trace != "0";
  options.delay |= !variable("HPCRUN_DELAY_SAMPLING").empty();
  options.keep_recursion |= !variable("HPCRUN_RETAIN_RECURSION").empty();
  if (options.output.empty()) options.output = variable("HPCRUN_OUT_PATH");
  if (options.counter_rate.empty()) options.counter_rate = variable("HPCRUN_PERF_COUNT");
}

}  // namespace sonde::launcher
