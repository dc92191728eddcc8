// What is said of real AArch64 code, whatever this machine is. The samples are made up: each instruction of a
// kernel's main loop gets the same number.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "common/process.hpp"
#include "common/schema/processor.hpp"
#include "structure/recover.hpp"
#include "tests/viewer-cli/made_up_run.hpp"
#include "viewer-cli/findings/findings.hpp"
#include "viewer-cli/model/loop_costs.hpp"

namespace sonde::viewer {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Le;
using ::testing::Not;

const std::string gcc = "aarch64-linux-gnu-gcc", clang = "clang --target=aarch64-linux-gnu";
const std::string gcc_for_sve = gcc + " -O3 -march=armv8.2-a+sve";

// The addresses of the function's largest loop, without those inside it.
std::vector<std::uint64_t> main_loop(const std::filesystem::path& binary, std::string_view function) {
  const structure::ModuleStructure module = structure::recover_all({binary, {binary}}, {}).structure;
  std::map<structure::ScopeId, std::vector<std::uint64_t>> loops;
  for (const structure::Statement& statement : module.statements) {
    const structure::Scope* scope = &module.scopes[index_of(statement.scope)];
    if (scope->kind != structure::ScopeKind::loop) continue;
    while (scope->parent != structure::ScopeId::none) scope = &module.scopes[index_of(scope->parent)];
    for (std::uint64_t address = statement.begin; scope->name == function && address < statement.end;
         address += 4)
      loops[statement.scope].push_back(address);
  }
  for (const structure::Scope& scope : module.scopes)
    if (scope.kind == structure::ScopeKind::loop) loops.erase(scope.parent);
  std::vector<std::uint64_t> largest;
  for (const auto& [scope, addresses] : loops)
    if (addresses.size() > largest.size()) largest = addresses;
  return largest;
}

struct Verdict {
  std::string causes;  // "kind: headline. remedy" for each finding that instructions tell
  std::string mix;
  CodeLoop loop;
  std::vector<Access> accesses;
  std::uint64_t longest_stride = 0;
};

class ArmCode : public ::testing::Test {
 protected:
  void SetUp() override {
    if (capture_command({"sh", "-c", "command -v " + gcc + " && command -v clang"}).status != 0)
      GTEST_SKIP() << gcc << " or clang is not installed";
  }

  Verdict judge(const std::string& compiler, std::string_view function, std::uint64_t vector_bits = 128) {
    const std::filesystem::path binary = scratch_ / std::to_string(std::hash<std::string>()(compiler));
    if (!exists(binary)) {
      Command command = split(compiler, ' ');
      command.insert(command.end(),
                     {"-g", testing::source_path("tests/workloads/slow_code/kernels.c"),
                      testing::source_path("tests/structure/programs/waits.c"), "-lm", "-o", binary});
      EXPECT_EQ(run_command(command), 0);
    }
    testing::MadeUpRun run;
    run.use_program(binary);
    for (const std::uint64_t address : main_loop(binary, function)) {
      run.charge({}, std::to_string(address), 1);
      if (function == "exponentials") run.charge({}, std::to_string(address) + "/libm.so", 4);
    }
    run.add_row({}, "", schema::processor::ProcessorRow{vector_bits, 0});
    const Analysis analysis(run.open(), {});

    Verdict verdict;
    for (const Finding& finding : find_problems(analysis)) {
      if (!finding.kind.name.starts_with("hot_"))
        verdict.causes += fmt::format("{}: {}. {}\n", finding.kind.name, finding.headline, finding.remedy);
    }
    const MachineCode code = read_machine_code(*analysis.experiment().database);
    const LoopCosts costs = costs_by_loop(analysis.tree(), code, charge_instructions(analysis, code)).at(0);
    verdict.mix = mix_of(code, {&costs, 1}).value_or(InstructionMix()).text();
    verdict.loop = code.loops[costs.loop];
    for (const std::uint32_t index : verdict.loop.instructions) {
      verdict.accesses.push_back(code.instructions[index].access);
      verdict.longest_stride = std::max(verdict.longest_stride, code.instructions[index].stride);
    }
    return verdict;
  }

 private:
  testing::ScratchDirectory scratch_;
};

TEST_F(ArmCode, AScalarLoopGetsArmsFlags) {
  const Verdict verdict = judge(gcc + " -O2", "polynomial");
  EXPECT_THAT(verdict.causes, AllOf(HasSubstr("scalar_loop: Scalar loop in polynomial"),
                                    HasSubstr("Compile with -O3 -mcpu=native."), Not(HasSubstr("-march"))));
  EXPECT_THAT(verdict.mix, HasSubstr("no vector arithmetic"));
  EXPECT_THAT(judge(clang + " -O2", "dot").causes, HasSubstr("-mcpu=native -ffast-math"));
  EXPECT_THAT(judge(gcc + " -O2", "exponentials").causes,
              AllOf(HasSubstr("Scalar calls to exp"), HasSubstr("glibc 2.38")));
}

TEST_F(ArmCode, ARecurrenceGetsNoAdvice) {
  for (const std::string& compiler : {gcc, clang}) {
    const Verdict verdict = judge(compiler + " -O2", "filter");
    EXPECT_EQ(verdict.loop.dependence, Dependence::recurrence);
    EXPECT_EQ(verdict.causes, "");
  }
}

TEST_F(ArmCode, NeonIsNarrowOnlyBesideTheWidestSve) {
  for (const std::uint64_t bits : {128, 256}) {
    const Verdict verdict = judge(gcc + " -O3", "polynomial", bits);
    EXPECT_THAT(verdict.mix, HasSubstr("Its arithmetic is in 128-bit vectors"));
    EXPECT_EQ(verdict.causes, "");
  }
  EXPECT_THAT(judge(gcc + " -O3", "polynomial", 512).causes,
              AllOf(HasSubstr("Narrow vectors in polynomial"), HasSubstr("-mcpu=native")));
}

TEST_F(ArmCode, SveIsAsWideAsTheProcessorThatRanIt) {
  for (const std::uint64_t bits : {128, 512}) {
    const Verdict verdict = judge(gcc_for_sve, "polynomial", bits);
    EXPECT_THAT(verdict.mix, HasSubstr(fmt::format("Its arithmetic is in {}-bit vectors", bits)));
    EXPECT_THAT(verdict.accesses, AllOf(Contains(Access::sequential), Each(Le(Access::sequential))));
    EXPECT_EQ(verdict.loop.dependence, Dependence::none);
    EXPECT_EQ(verdict.causes, "");
  }
  EXPECT_EQ(judge(gcc_for_sve, "dot").loop.dependence, Dependence::reduction);
  EXPECT_THAT(judge(gcc_for_sve, "gather").accesses, Contains(Access::indirect));
}

TEST_F(ArmCode, AddressesMoveAsInTheSource) {
  for (const std::string& compiler : {gcc + " -O2", clang + " -O2 -fno-unroll-loops"}) {
    SCOPED_TRACE(compiler);
    const Verdict by_columns = judge(compiler, "by_columns"), by_rows = judge(compiler, "by_rows");
    EXPECT_THAT(by_columns.accesses, Contains(Access::strided));
    EXPECT_THAT(by_rows.accesses, AllOf(Contains(Access::sequential), Each(Le(Access::sequential))));
    EXPECT_EQ(by_rows.loop.dependence, Dependence::reduction);
    EXPECT_THAT(judge(compiler, "follow").accesses, Contains(Access::chased));
    EXPECT_THAT(judge(compiler, "gather").accesses, Contains(Access::indirect));
  }
}

TEST_F(ArmCode, UnoptimisedCodeIsKnownWithoutAFramePointer) {
  for (const std::string& compiler : {gcc, clang})
    EXPECT_THAT(judge(compiler + " -O0", "smooth").causes, HasSubstr("Built without optimisation: smooth"));
}

TEST_F(ArmCode, ASpinWaitIsToldFromASearch) {
  for (const std::string& compiler : {gcc + " -O2 -march=armv8.1-a", clang + " -O2 -march=armv8.1-a"}) {
    SCOPED_TRACE(compiler);
    for (const char* function : {"poll_flag", "take_lock"})
      EXPECT_TRUE(judge(compiler, function).loop.spins) << function;
    EXPECT_FALSE(judge(compiler, "find_zero").loop.spins);
  }
}

}  // namespace
}  // namespace sonde::viewer
