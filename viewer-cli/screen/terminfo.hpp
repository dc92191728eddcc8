#pragma once

namespace sonde::viewer {

// For an ncurses that has not found the terminal's description by itself. A package's copy does not know
// where this system keeps them, and expects folders named 78/xterm, not x/xterm. False if there is none.
bool show_ncurses_the_description();

}  // namespace sonde::viewer
