#include <algorithm>
#include <cstdio>
#include <functional>
#include <vector>

#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/options.hpp"
#include "common/scratch.hpp"
#include "common/text.hpp"
#include "hpcrun-like/doctor/checks.hpp"

namespace sonde::doctor {
namespace {

struct Check {
  const char* name;
  std::function<Result()> run;
};

// One that fails costs only its own line.
Result result_of(const Check& check) {
  try {
    return check.run();
  } catch (const std::exception& error) {
    return {Verdict::limited, std::string("cannot tell: ") + error.what()};
  }
}

void print_wrapped(std::string line, const std::string& text) {
  constexpr std::size_t indent = 22, width = 80;
  line.resize(indent, ' ');
  for (const std::string& word : split(printable(text), ' ')) {
    if (line.size() > indent && line.size() + 1 + word.size() > width) {
      std::puts(line.c_str());
      line.assign(indent, ' ');
    }
    line += (line.size() > indent ? " " : "") + word;
  }
  std::puts(line.c_str());
}

// Returns whether programs can be profiled.
bool examine(const std::string& directory) {
  constexpr const char* verdicts[] = {"ok       ", "-        ", "limited  ", "BROKEN   "};
  Trial trial{.reporting = {Verdict::absent, "not tried"}};
  const Check checks[] = {{"kernel", check_kernel},
                          {"C library", check_c_library},
                          {"measuring", [&] { return (trial = try_installation(directory)).measuring; }},
                          {"reports", [&] { return trial.reporting; }},
                          {"counters", check_counters},
                          {"MPI", check_mpi},
                          {"launcher", check_launcher},
                          {"GPU: CUDA", check_cuda},
                          {"GPU: OpenCL", check_opencl},
                          {"file system", [&] { return check_file_system(directory); }},
                          {"every job", check_site}};
  std::printf("Sonde %s in %s\n", std::string(version()).c_str(),
              printable(installation_root().string()).c_str());
  bool can_profile = true;
  for (const Check& check : checks) {
    const Result result = result_of(check);
    print_wrapped(verdicts[static_cast<int>(result.verdict)] + std::string(check.name), result.found);
    if (!result.remedy.empty()) print_wrapped("", "> " + result.remedy);
    can_profile &= result.verdict != Verdict::broken;
  }
  return can_profile;
}

int run(const std::vector<std::string>& words) {
  const Syntax syntax{
      .usage = "sonde doctor [DIRECTORY]",
      .purpose =
          "Says what works on this machine, and how to get the rest. It makes a trial run, and looks at the "
          "directory in which measurements would go (.). The exit status is 1 if no program can be profiled "
          "there.",
      .examples = "srun -n 1 sonde doctor /scratch/me"};
  const CommandLine line = read_command_line(syntax, words);
  if (line.is_question) return std::fputs(line.answer.c_str(), stdout) < 0 ? 1 : 0;
  if (line.operands.size() > 1) throw Error("usage: " + syntax.usage + "; --help says more");
  clean_up_on_signals();
  return examine(line.operands.empty() ? "." : line.operands.front()) ? 0 : 1;
}

}  // namespace
}  // namespace sonde::doctor

int main(int argc, char** argv) {
  return sonde::run_main([&] { return sonde::doctor::run({argv + 1, argv + argc}); });
}
