// The viewer's small pure parts. Its views are tested from the outside, in e2e/.

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "common/error.hpp"
#include "viewer-cli/findings/evidence.hpp"
#include "viewer-cli/text/names.hpp"
#include "viewer-cli/text/table.hpp"

namespace sonde::viewer {
namespace {

TEST(Names, AreShortenedToWhatAPersonWouldSay) {
  const std::pair<const char*, const char*> cases[]{
      {"void ns::Pair<int, 2>::eval<true>(int) const", "ns::Pair<>::eval<>"},
      {"(anonymous namespace)::visit<7, 3>(unsigned int)", "visit<>"},
      {"Matrix::operator()(int, int)", "Matrix::operator()"},
      {"std::ostream& operator<< <char>(std::ostream&, char)", "operator<<<>"},
      {"run(int)::{lambda(double)#2}::operator()(double) const", "run::{lambda#2}::operator()"},
      {"name[abi:cxx11](int) [clone .cold]", "name"},
      {"memcpy [libc.so.6]", "memcpy"},
      {"<gpu kernel>", "<gpu kernel>"},
      {"unbalanced<(int", "unbalanced<(int"},
  };
  for (const auto& [full, brief] : cases) EXPECT_EQ(short_name(full), brief);
  EXPECT_EQ(fitted_name("LAMMPS_NS::Pair::compute", 16), "…Pair::compute");
}

TEST(Numbers, HaveThreeDigitsAndAUnit) {
  EXPECT_EQ(seconds(0.99951), "1.00 s");
  EXPECT_EQ(seconds(0.04), "40.0 ms");
  EXPECT_EQ(quantity(8000, Unit::bytes), "7.81 KiB");
  EXPECT_EQ(quantity(2.1e9, Unit::count), "2.10 G");
  EXPECT_EQ(quantity(9999.7, Unit::count), "10.0 k");
  EXPECT_EQ(quantity(NAN, Unit::ratio), "-");
  EXPECT_EQ(counted(1234567, "rank"), "1,234,567 ranks");
}

TEST(Numbers, NeverRoundAShareToAllOrNothing) {
  EXPECT_EQ(percent(0.99999), "99.9%");
  EXPECT_EQ(percent(0.00001), "<0.1%");
  EXPECT_EQ(percent(1), "100%");
}

TEST(NumberSets, HoldRangesWithSteps) {
  const NumberSet set("1, 4-8:2,11-");
  Numbers members;
  for (std::uint32_t number = 0; number < 14; ++number) {
    if (set.contains(number)) members.push_back(number);
  }
  EXPECT_EQ(ranges_text(members), "1,4,6,8,11-13");
  for (const char* bad : {"a", "1,,2", "5-3", "1-2-3", "0-4:0", "-1"})
    EXPECT_THROW(NumberSet{bad}, Error) << bad;
}

TEST(Lines, AreCutAndWrappedByCells) {
  EXPECT_EQ(Line("größer").cut_to(4).plain(), "grö…");
  EXPECT_EQ(Line("a\tb").plain(), "a\\x09b");
  const Lines lines = wrap(Line("- "), "one two three four", 12);
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(lines[1].plain(), "  three four");
}

TEST(Tables, CutNamesAndKeepNumbers) {
  TextTable table({{"name", Align::left}, {"size"}});
  table.add_row({Line("a_rather_long_name"), Line("123456")});
  EXPECT_EQ(table.lines(22).back().plain(), "  a_rather_lo…  123456");
}

TEST(Tables, KeepTheEndOfAQualifiedName) {
  TextTable table({{"name", Align::left}});
  table.add_row({Line("LAMMPS_NS::Comm::reverse")});
  EXPECT_EQ(table.lines(16).back().plain(), "  …Comm::reverse");
}

double evaluate(const std::string& text) {
  const Formula formula(text, [](const std::string& name) { return name.size(); });
  const std::vector<double> values(formula.inputs().begin(), formula.inputs().end()),
      totals(values.size(), 100);
  return formula.evaluate(values, totals);
}

TEST(Formulas, FollowArithmetic) {
  EXPECT_EQ(evaluate("1 + ab * abc - 8 / 2 / 2"), 5);
  EXPECT_EQ(evaluate("-2 ^ 2 + 2 ^ 3 ^ 2"), 508);
  EXPECT_EQ(evaluate("max([a b], sqrt(abcd)) / total(a)"), 0.03);
  EXPECT_TRUE(std::isnan(evaluate("a / (a - 1)")));
}

TEST(Formulas, ThatAreMalformedAreRefused) {
  for (const char* bad : {"", "1 +", "a b", "(a", "[a", "min(a)", "sin(a)"})
    EXPECT_THROW(evaluate(bad), Error) << bad;
  EXPECT_THROW(evaluate(std::string(100000, '(')), Error);
}

TEST(Chance, RaisesFewFalseAlarms) {
  std::mt19937 random(1);
  int alarms = 0;
  for (int trial = 0; trial < 600; ++trial) {
    std::poisson_distribution<int> samples(trial % 2 == 0 ? 5 : 100);
    std::vector<double> times(trial % 3 == 0 ? 512 : trial % 3 == 1 ? 16 : 2);
    for (double& time : times) time = samples(random);
    alarms += excess_beyond_chance(times, 1, 1).seconds > 0 ? 1 : 0;
  }
  EXPECT_LE(alarms, 12);  // The two tests together are allowed 1%.
}

TEST(Chance, DoesNotExplainAGradientOverManyRanks) {
  std::vector<double> times(512);
  for (std::size_t rank = 0; rank < times.size(); ++rank)
    times[rank] = 70 + 60.0 * static_cast<double>(rank) / 511;
  const Excess excess = excess_beyond_chance(times, 1, 1);
  EXPECT_NEAR(excess.seconds, 25, 6);
  EXPECT_EQ(excess.slow.front(), 511);
}

}  // namespace
}  // namespace sonde::viewer
