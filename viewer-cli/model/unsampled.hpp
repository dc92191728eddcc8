#pragma once

// Time that is counted in the tree, but under a placeholder and not at the code that took it.

#include <string>
#include <string_view>
#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

struct Unsampled {
  struct Cause {
    schema::Placeholder placeholder;
    std::string_view text;  // "in the loader and constructors"
    double seconds = 0;
  };
  std::vector<Cause> causes;  // the largest first
  double seconds = 0;

  // The causes that have `least` seconds, as in "2.00 s in the kernel, 5.00 ms in the loader and
  // constructors".
  std::string text(double least) const;
};

// Of the chosen threads, whatever is zoomed on or hidden.
Unsampled find_unsampled(const Analysis& analysis, std::size_t metric);

// What these inclusive costs have under <not sampled>.
double not_sampled_in(const CallTree& tree, const std::vector<double>& inclusive);

// Where one run has more of that than another, any cost may have lost the difference to it.
double variance_from_not_sampled(double difference, double cost);

}  // namespace sonde::viewer
