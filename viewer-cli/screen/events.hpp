#pragma once

namespace sonde::viewer {

struct Size {
  int width = 0;
  int height = 0;

  bool operator==(const Size&) const = default;
};

// A key is a Unicode character, or one of these.
namespace key {
enum : int {
  tab = '\t',
  enter = '\n',
  escape = 27,
  none = 0x110000,
  up,
  down,
  left,
  right,
  page_up,
  page_down,
  half_page_up,
  half_page_down,
  home,
  end,
  back_tab,
  backspace,
  erase,
  click,
  wheel_up,
  wheel_down,
  hang_up,  // the terminal has gone
};

constexpr int control(char letter) { return letter & 0x1f; }
}  // namespace key

struct Event {
  int key = key::none;
  int x = 0;  // of the mouse
  int y = 0;
};

}  // namespace sonde::viewer
