#pragma once

#include <string>
#include <vector>

#include "viewer-cli/text/line.hpp"

namespace sonde::viewer {

// A table of text whose columns are as wide as their content.
class TextTable {
 public:
  struct Heading {
    std::string title;
    Align align = Align::right;
  };

  explicit TextTable(std::vector<Heading> headings) : headings_(std::move(headings)) {}

  // A row may have fewer cells than there are columns. `link` is as in Line::link_to.
  void add_row(std::vector<Line> cells, SiteId link = {});
  // The headings and the rows. To fit `width`, it cuts the widest of the columns that are aligned left.
  Lines lines(int width) const;

 private:
  std::vector<Heading> headings_;
  std::vector<std::pair<std::vector<Line>, SiteId>> rows_;
};

}  // namespace sonde::viewer
