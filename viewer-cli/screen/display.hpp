#pragma once

#include <chrono>

#include "viewer-cli/screen/events.hpp"
#include "viewer-cli/text/line.hpp"

namespace sonde::viewer {

// The terminal, through ncurses. It is given back as it was however the process ends, signals included.
// There can be only one at a time.
class Display {
 public:
  // Whether the input and the output are a terminal that can show a full screen.
  static bool is_possible();

  explicit Display(const Terminal& wanted);
  Display(const Display&) = delete;
  Display& operator=(const Display&) = delete;
  ~Display();

  const Terminal& terminal() const { return terminal_; }
  Size size() const;
  void show(const Lines& lines) const;
  // `key::none` if the time runs out, or the terminal has changed its size.
  Event read(std::chrono::milliseconds patience) const;

 private:
  void choose_colours();

  Terminal terminal_;
};

}  // namespace sonde::viewer
