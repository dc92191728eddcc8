// How the text renderer lays out a table. The views are tested from the outside, in e2e/.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>

#include "viewer-cli/report/renderers.hpp"

namespace sonde::viewer {
namespace {

using testing::ElementsAre;

Table table_of(const std::vector<Values>& rows, std::size_t most = all_rows) {
  return {"calls",
          {"name", {"seconds", Type::seconds}, {"calls", Type::count}, derived("share", Type::share)},
          rows_of(rows, most, [](const Values& values) { return values; })};
}

std::vector<std::string> text_of(const Table& table, const Layout& layout, int width = 60) {
  const Terminal terminal{.width = width, .wraps = true};
  std::vector<std::string> texts;
  for (const Line& line : text_lines(terminal, [&](Report& report) { report.table(table, layout); }))
    texts.push_back(encode(line, terminal));
  return texts;
}

TEST(Layout, FormatsByTypeAndCountsTheRowsLeftOut) {
  const std::vector<Values> rows{{"send", 0.25, 12000, 0.5}, {"wait", 2.0, 0, Value()}, {"test", 0, 0, 0}};
  const Layout layout{
      "Calls", {{"calls", "calls", Show::in_full}, {"time", "seconds"}, {"", "share"}, {"call", "name"}}};
  EXPECT_THAT(text_of(table_of(rows, 2), layout),
              ElementsAre("Calls", "   calls    time         call", "  12,000  250 ms  50.0%  send",
                          "          2.00 s         wait", "  … 1 more; --all shows them"));
}

TEST(Layout, GivesAFillingColumnTheRoomThatIsLeft) {
  const std::vector<Values> rows{{Fitted([](int room) { return Line(std::to_string(room)); }), 1.0, 1, 1}};
  const Layout layout{"Top", {{"", "name", Show::fill, 20}, {"time", "seconds", Show::value, 8}}};
  EXPECT_THAT(text_of(table_of(rows), layout, 24),
              ElementsAre("Top                 time", "  14              1.00 s"));
  EXPECT_THAT(text_of(table_of(rows), layout, 99).back(), testing::StartsWith("  18 "));
}

TEST(Layout, ShowsNothingOfAnEmptyTable) {
  const std::vector<Values> rows;
  EXPECT_THAT(text_of(table_of(rows), {"Calls", {{"time", "seconds"}}}), ElementsAre());
}

TEST(Layout, ThatNamesAnUnknownColumnFailsEvenWithNoRows) {
  const std::vector<Values> rows;
  EXPECT_THROW(text_of(table_of(rows), {"Calls", {{"time", "second"}}}), std::logic_error);
}

}  // namespace
}  // namespace sonde::viewer
