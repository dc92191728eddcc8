#pragma once

#include <string>
#include <thread>

namespace sonde::viewer {

// Progress for work of unknown length: a label and the seconds so far, on standard error, if that is a
// terminal and the work has lasted a second. The line is wiped at the end.
class Ticker {
 public:
  explicit Ticker(std::string label);

 private:
  std::jthread thread_;
};

}  // namespace sonde::viewer
