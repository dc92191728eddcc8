#include <gmock/gmock.h>

#include <fstream>
#include <string>

#include "common/environment.hpp"
#include "tests/support/paths.hpp"

namespace sonde::testing {
namespace {

bool is_allowed_skip(const std::string& message) {
  std::ifstream list(source_path("tests/allowed_skips.txt"));
  for (std::string line; std::getline(list, line);) {
    if (!line.empty() && !line.starts_with('#') && ::testing::Value(message, ::testing::ContainsRegex(line)))
      return true;
  }
  return false;
}

// In continuous integration, a missing tool or a misspelt name must not pass for a success.
class SkipChecker : public ::testing::EmptyTestEventListener {
  void OnTestEnd(const ::testing::TestInfo& test) override {
    const ::testing::TestResult& result = *test.result();
    for (int index = 0; result.Skipped() && index < result.total_part_count(); ++index) {
      const ::testing::TestPartResult& part = result.GetTestPartResult(index);
      if (part.skipped() && !is_allowed_skip(part.message()))
        ADD_FAILURE() << "tests/allowed_skips.txt does not allow this skip";
    }
  }
};

}  // namespace
}  // namespace sonde::testing

int main(int count, char** arguments) {
  testing::InitGoogleMock(&count, arguments);
  if (sonde::variable("CI") == "true")
    testing::UnitTest::GetInstance()->listeners().Append(new sonde::testing::SkipChecker);
  return RUN_ALL_TESTS();
}
