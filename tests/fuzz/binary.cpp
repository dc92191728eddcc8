// ELF, DWARF, .eh_frame and machine code, all the way to a structure file.
#include <cstdlib>

#include "common/files.hpp"
#include "common/process.hpp"
#include "common/text.hpp"
#include "structure/hpcstruct/hpcstruct.hpp"
#include "structure/recover.hpp"
#include "tests/fuzz/structure_checks.hpp"
#include "tests/support/paths.hpp"

namespace sonde::fuzz {
namespace {

std::string program(const std::string& name) {
  return testing::source_path("tests/structure/programs/" + name);
}

}  // namespace

// From whichever of these compilers are installed.
std::vector<std::string> seeds() {
  const std::string small = " -O2 -g -fPIC -shared -nostdlib -Wl,-z,noseparate-code,-z,norelro,--build-id";
  const std::vector<std::pair<std::string, const char*>> recipes{
      {"c++ -fopenmp -gdwarf-5" + small, "small.cpp"},
      {"c++ -flto -gdwarf-4 -gz" + small, "small.cpp"},
      {"c++ -s" + small, "small.cpp"},
      {"clang++ -Xclang -fopenmp -gdwarf-5" + small, "small.cpp"},
      {"aarch64-linux-gnu-g++ -fopenmp -Wl,-z,max-page-size=4096" + small, "small.cpp"},
      {"gfortran -fopenmp -gdwarf-4" + small, "nests.f90"},
      {"nvcc -cubin -lineinfo", "kernels.cu"}};
  const testing::ScratchDirectory scratch;
  std::vector<std::string> binaries;
  for (const auto& [words, source] : recipes) {
    Command command{"env", "-C", scratch.path()};
    for (const std::string& word : split(words, ' ')) command.push_back(word);
    command.insert(command.end(), {program(source), "-o", "seed"});
    if (capture_command(command, Capture::output_and_errors).status == 0)
      binaries.push_back(read_file(scratch / "seed"));
  }
  return binaries;
}

void test_one(Bytes input) {
  unsetenv("DEBUGINFOD_URLS");
  const std::filesystem::path file = as_file(input);
  const structure::Binary binary{"fuzzed", {file}};
  structure::RecoveryOptions options{
      .locate_source = [](const std::string&) { return program("small.cpp"); }};
  const structure::ModuleStructure whole = structure::recover_all(binary, options).structure;
  check_structure(whole);
  structure::to_hpcstruct(whole);
  if (whole.statements.empty()) return;
  const std::uint64_t address = whole.statements[whole.statements.size() / 2].begin;
  // As hot code, its instructions are read too.
  const structure::SampledAddress hot{address, 1};
  options.shares = {&hot, 1};
  check_structure(structure::recover(binary, {&address, 1}, options).structure);
}

}  // namespace sonde::fuzz
