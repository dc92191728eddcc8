#pragma once

#include "viewer-cli/report/report.hpp"

namespace sonde::viewer {

// Hands a view to two text reports of the same width, so that it is worked out once.
class TextTee : public Report {
 public:
  TextTee(Report& first, Report& second) : first_(first), second_(second) {}

  bool is_for_people() const override { return true; }
  int width() const override { return first_.width(); }

  void show(const Table& table, const Layout& layout) override { both(&Report::show, table, layout); }
  void plots(std::span<const Plot> plots, int height) override { both(&Report::plots, plots, height); }
  void heading(std::string_view text) override { both(&Report::heading, text); }
  void paragraph(const Paragraph& paragraph) override { both(&Report::paragraph, paragraph); }
  void warning(std::string_view text) override { both(&Report::warning, text); }
  void line(const Line& line) override { both(&Report::line, line); }
  void gap() override { both(&Report::gap); }
  void drawing(const std::function<void(Page&)>& draw) override { both(&Report::drawing, draw); }
  void fit_to_terminal() override { both(&Report::fit_to_terminal); }
  void finish() override { both(&Report::finish); }

 private:
  void both(auto step, const auto&... arguments) {
    (first_.*step)(arguments...);
    (second_.*step)(arguments...);
  }

  Report& first_;
  Report& second_;
};

}  // namespace sonde::viewer
