#pragma once

// The markup of each part of a page. Every text of a report is escaped on its way in here, and what these
// functions return is markup. All but the flame graph is drawn without a script.

#include <string>
#include <string_view>

#include "viewer-cli/report/illustrated.hpp"

namespace sonde::viewer::html {

// Classes of page.css.
std::string class_of(Style style);
std::string_view class_of(Tone tone);

// A share as a length in CSS.
std::string length(double share);
std::string spans(const Line& line);
// Empty if it has no rows.
std::string table(const Table& table, const Layout& layout, int width);

std::string verdict(const RunVerdict& verdict);
std::string efficiencies(const Efficiencies& efficiencies);
std::string finding(const FindingCard& card, std::size_t number);

std::string bars(const Chart& chart);
std::string columns(const Chart& chart);
// The same with no labels below it.
std::string strip(const Chart& chart);
std::string plot(const Plot& plot);
std::string matrix(const RankMatrix& matrix);
std::string flame(const FlameFigure& figure);

// With the style and the script. The title is text, and the others are markup.
std::string document(std::string_view title, std::string_view links, std::string_view body);

}  // namespace sonde::viewer::html
