#pragma once

// Python's loops leave no mark in a call path, so they are told by the script's text.

#include <map>
#include <string>
#include <vector>

#include "viewer-cli/model/experiment.hpp"

namespace sonde::viewer {

// Both are false for a line that is not Python, or whose source is not at hand.
class PythonLoops {
 public:
  explicit PythonLoops(const Experiment& experiment) : experiment_(experiment) {}

  // A loop of the same function holds the line, or it is a comprehension.
  bool is_in_loop(const Site& line);
  // It has operators or only steps a loop, and it has no strings.
  bool is_arithmetic(const Site& line);

 private:
  struct Line {
    bool is_in_loop = false;
    bool is_arithmetic = false;
  };

  Line look_up(const Site& line);

  const Experiment& experiment_;
  std::map<std::string_view, std::vector<Line>> files_;
};

}  // namespace sonde::viewer
