#pragma once

#include <optional>
#include <string>
#include <vector>

#include "viewer-cli/model/analysis.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

struct Options {
  std::vector<std::string> paths;
  std::string converter;
  std::string view;
  std::string format;
  std::string table;
  std::string output = "-";
  bool force = false;
  bool ascii = false;
  bool interactive = false;
  std::optional<int> width;
  std::string colour = "auto";
  std::optional<double> fail_above;
  std::optional<double> noise;
  std::string scaling;
  Settings settings;
  ViewOptions shown;
};

// The groups of options that a command takes, beside those that choose metrics, ranks and frames.
enum OptionGroup : unsigned { report_options = 1, screen_options = 2, diff_options = 4, export_options = 8 };

struct Syntax {
  std::string_view name;
  std::string_view operands;  // a word for each path
  unsigned groups;
  std::string_view purpose;
  std::string_view examples;
};

// Nothing if it has printed the help.
std::optional<Options> parse_options(const Syntax& syntax, const std::vector<std::string>& arguments);

}  // namespace sonde::viewer
