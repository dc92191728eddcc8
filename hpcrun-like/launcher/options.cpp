#include "hpcrun-like/launcher/options.hpp"

#include <algorithm>
#include <cstdlib>

#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/text.hpp"
#include "hpcrun-like/launcher/hpcrun.hpp"
#include "hpcrun-like/launcher/intercepted.hpp"
#include "hpcrun-like/launcher/sources.hpp"

namespace sonde::launcher {
namespace {

using Value = Option::Value;

double parse_share(Value value, const std::string& option) {
  char* end = nullptr;
  double share = std::strtod(value.c_str(), &end);
  if (*end == '/') share /= std::strtod(end + 1, &end);
  if (*end != 0 || !(share > 0 && share <= 1))
    throw Error(option + " takes a share above 0 and up to 1, such as 0.1 or 1/10, not '" + value + "'");
  return share;
}

std::vector<std::uint64_t> parse_local_ranks(Value value) {
  std::vector<std::uint64_t> ranks;
  for (const std::string& word : split(value, ',')) {
    const auto rank = parse_unsigned(word);
    if (!rank) throw Error("--only-local-ranks takes numbers such as 0,4, not '" + value + "'");
    ranks.push_back(*rank);
  }
  return ranks;
}

std::string checked_variable(Value value) {
  if (value.find('=') == std::string::npos || value.starts_with('='))
    throw Error("--env takes NAME=VALUE, not '" + value + "'");
  return value;
}

std::string why_no_counter_rate(const Options& options, Value rate) {
  parse_rate(rate, "-c " + rate);
  for (const std::string& text : options.events) {
    const Event event = parse_event(text);
    if (find_source(event) == nullptr && event.rate.kind == Rate::Kind::unstated) return "";
  }
  return "no -e names a counter that lacks a rate, and a clock takes its rate as in CPUTIME@1000";
}

std::string why_no_memleak_probability(const Options& options) {
  if (!options.every_allocation) return "allocations are sampled by their bytes, as in -e MEMORY@BYTES";
  for (const std::string& text : options.events) {
    const Event event = parse_event(text);
    const NamedSource* source = find_source(event);
    if (source == nullptr || source->add != add_memory) continue;
    return event.rate.value > 1 ? text + " has a rate of its own" : "";
  }
  return "it needs -e MEMORY";
}

Syntax run_syntax(Options& options) {
  Syntax syntax{
      .usage = "sonde run [OPTIONS] [--] PROGRAM [ARGUMENTS]",
      .purpose = "Runs a program and samples it. Under a launcher, each rank gets a directory of its own.",
      .examples = "mpirun -n 4 sonde run -e REALTIME@f500 -t -o m ./app input",
      .options = measuring_options(options),
      .ends_at_operand = true};
  const auto set_output = [&](Value value) {
    if (value.empty()) throw Error("--output needs a directory, and got an empty name");
    options.output = value;
  };
  syntax.options.insert(
      syntax.options.end(),
      {{"-o --output", "DIRECTORY", "where measurements go (sonde-PROGRAM-measurements)", set_output},
       {"--check", "", "check the options and the program, and run nothing", set_to(options.only_checks)},
       {"-L -l --list-events", "", "list what can be measured here", set_to(options.lists_events)},
       {"--as-hpcrun", "", "", set_to(options.as_hpcrun)}});
  return syntax;
}

}  // namespace

std::vector<Option> measuring_options(Options& options) {
  constexpr const char* only_hpcruns = "it is hpcrun's, and has no meaning here";
  return {
      {"-e --event", "EVENT[@RATE]", "what to measure, repeatable (CPUTIME@5000); RATE is a period, or fHZ",
       add_to(options.events), nullptr,
       [] { return split(capture_command({tool_path("sonde-events"), "--names"}).text, '\n'); }},
      {"-c --count", "RATE", "the rate of counters that are given none (f300)",
       store_in(options.counter_rate), [&](Value rate) { return why_no_counter_rate(options, rate); }},
      {"-t -tt --ttrace --trace", "", "also record the time of each sample, for the timeline",
       set_to(options.trace)},
      {"-ds --delay-sampling", "", "measure nothing until the program calls sonde_start()",
       set_to(options.delay)},
      {"-f -fp --process-fraction", "SHARE", "measure only this share of the ranks, evenly spread",
       [&](Value value) { options.process_fraction = parse_share(value, "--process-fraction"); }},
      {"-olr --only-local-ranks", "LIST", "measure only these ranks of each node",
       [&](Value value) { options.local_ranks = parse_local_ranks(value); }},
      {"-r --retain-recursion", "", "keep every level of a direct recursion", set_to(options.keep_recursion)},
      {"-m --merge-threads", "0|1", "let a thread go on in the profile of a finished one (1)",
       [&](Value value) { options.separate_threads = value == "0"; }},
      {"--no-children", "", "do not measure the processes that the program starts",
       set_to(options.children, false)},
      {"--no-mpi", "", "do not measure MPI calls; samples still fall in them", set_to(options.mpi, false)},
      {"--no-io", "", "do not count reads, writes and opens by file", set_to(options.io, false)},
      {"--no-python", "", "show the interpreter's own frames in place of Python's",
       set_to(options.python, false)},
      {"--env", "NAME=VALUE", "set a variable for the program, repeatable",
       [&](Value value) { options.environment.push_back(checked_variable(value)); }},
      {"--unwinder", "fast|libunwind|verify", "how stacks are walked; verify compares the two (fast)",
       store_in(options.unwinder)},
      {"--writer", "auto|mapped|thread",
       "write at the pace for a local disk (mapped) or for a file server (thread) (auto)",
       store_in(options.writer)},
      // hpcrun's other options.
      {"-a --attribution", "NAME", "", [&](Value value) { options.python |= value == "python"; },
       [](Value value) { return value == "python" ? "" : "only Python's frames are known"; }},
      {"-mp --memleak-prob", "SHARE", "",
       [&](Value value) { options.every_allocation = parse_share(value, "--memleak-prob") == 1; },
       [&](Value) { return why_no_memleak_probability(options); }},
      idle_option(
          "-ms --memsize -lm --low-memsize -ck --control-knob -dd --dynamic-debug --rocprofiler-path -js",
          "VALUE", only_hpcruns),
      idle_option("-nu --no-unwind --omp-serial-only --disable-auditor --enable-auditor "
                  "--disable-auditor-got-rewriting -d --debug -md --monitor-debug -ad --audit-debug "
                  "--namespace-single --namespace-multiple --disable-gprof",
                  "", only_hpcruns),
  };
}

Options parse_options(std::span<const std::string> words) {
  Options options;
  const Syntax syntax = run_syntax(options);
  CommandLine line = read_command_line(syntax, words);
  while (options.as_hpcrun && is_bare_event(line.operands)) {
    line.operands.insert(line.operands.begin(), "-e");
    CommandLine rest = read_command_line(syntax, line.operands);
    rest.options.insert(rest.options.begin(), line.options.begin(), line.options.end());
    line = std::move(rest);
  }
  if (line.is_question) return {.answer = line.answer};
  options.command = line.operands;
  if (options.as_hpcrun) follow_hpcrun(options);
  options.notes = check_effects(line, options.as_hpcrun);
  return options;
}

}  // namespace sonde::launcher
