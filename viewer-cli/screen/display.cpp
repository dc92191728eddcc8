#include "viewer-cli/screen/display.hpp"

#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "common/error.hpp"
#include "viewer-cli/screen/terminfo.hpp"

#define NCURSES_NOMACROS
#include <curses.h>

// <term.h> declares this too, but makes macros of hundreds of common words.
extern "C" int setupterm(const char* name, int descriptor, int* status);

namespace sonde::viewer {
namespace {

constexpr std::array fatal_signals{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGUSR1,
                                   SIGUSR2, SIGXCPU, SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,  SIGILL};

// ncurses cannot be called from a signal handler, so what undoes its work is prepared in advance.
termios original_modes;
std::array<char, 512> farewell;
std::size_t farewell_size = 0;

void restore_and_die(int number) {
  [[maybe_unused]] const ssize_t written = write(STDOUT_FILENO, farewell.data(), farewell_size);
  tcsetattr(STDIN_FILENO, TCSANOW, &original_modes);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void handle_fatal_signals(void (*handler)(int)) {
  for (const int number : fatal_signals) {
    if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

// Without the delays, such as $<2>, that some terminals ask for.
std::string capability(const char* name) {
  const char* value = tigetstr(name);
  std::string text = value == nullptr || value == reinterpret_cast<const char*>(-1) ? "" : value;
  for (std::size_t delay = 0; (delay = text.find("$<")) != text.npos;)
    text.erase(delay, text.find('>', delay) + 1 - delay);
  return text;
}

void prepare_farewell() {
  const std::string mouse_off = capability("kmous").empty() ? "" : "\033[?1006;1000l";
  const std::string text =
      mouse_off + capability("sgr0") + capability("cnorm") + capability("rmkx") + capability("rmcup") + "\r";
  farewell_size = text.copy(farewell.data(), farewell.size());
}

short pair_of(Style style, bool selected) {
  return static_cast<short>(1 + 2 * static_cast<int>(style) + (selected ? 1 : 0));
}

Event mouse_event() {
  MEVENT mouse{};
  if (getmouse(&mouse) != OK) return {};
  const int kind = (mouse.bstate & BUTTON1_PRESSED) != 0   ? key::click
                   : (mouse.bstate & BUTTON4_PRESSED) != 0 ? key::wheel_up
                   : (mouse.bstate & BUTTON5_PRESSED) != 0 ? key::wheel_down
                                                           : key::none;
  return {kind, mouse.x, mouse.y};
}

Event special_event(wint_t code) {
  switch (code) {
    case KEY_UP: return {key::up};
    case KEY_DOWN: return {key::down};
    case KEY_LEFT: return {key::left};
    case KEY_RIGHT: return {key::right};
    case KEY_PPAGE: return {key::page_up};
    case KEY_NPAGE: return {key::page_down};
    case KEY_HOME: return {key::home};
    case KEY_END: return {key::end};
    case KEY_BTAB: return {key::back_tab};
    case KEY_BACKSPACE: return {key::backspace};
    case KEY_DC: return {key::erase};
    case KEY_ENTER: return {key::enter};
    case KEY_MOUSE: return mouse_event();
    default: return {};
  }
}

std::optional<Event> waiting_event() {
  wint_t code = 0;
  const int kind = wget_wch(stdscr, &code);
  if (kind == ERR) return std::nullopt;
  if (kind == KEY_CODE_YES) return special_event(code);
  if (code == key::control('l')) clearok(curscr, TRUE);
  return Event{code == 127 || code == '\b' ? key::backspace : static_cast<int>(code)};
}

}  // namespace

bool Display::is_possible() {
  const auto is_described = [] {
    int status = 0;
    return setupterm(nullptr, STDOUT_FILENO, &status) == OK;
  };
  return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 &&
         (is_described() || (show_ncurses_the_description() && is_described())) && !capability("cup").empty();
}

Display::Display(const Terminal& wanted) : terminal_(wanted) {
  // With these set, ncurses would not follow the window's size.
  unsetenv("LINES");
  unsetenv("COLUMNS");
  tcgetattr(STDIN_FILENO, &original_modes);
  prepare_farewell();
  handle_fatal_signals(restore_and_die);
  if (newterm(nullptr, stdout, stdin) == nullptr) throw Error("cannot use this terminal; check TERM");
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, TRUE);
  nodelay(stdscr, TRUE);
  set_escdelay(25);
  mouseinterval(0);
  mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, nullptr);
  choose_colours();
}

Display::~Display() {
  endwin();
  handle_fatal_signals(SIG_DFL);
}

void Display::choose_colours() {
  if (terminal_.colours > 0 && has_colors() && start_color() == OK && use_default_colors() == OK) {
    // A terminal of direct colours has far more, but no palette.
    terminal_.colours = COLORS == 256 ? 256 : COLORS >= 8 ? 8 : 0;
  } else {
    terminal_.colours = 0;
  }
  for (unsigned index = 0; index < style_count && terminal_.colours > 0; ++index) {
    for (const bool selected : {false, true}) {
      const Look look = look_of(static_cast<Style>(index), terminal_.colours, selected);
      init_pair(pair_of(static_cast<Style>(index), selected), look.foreground, look.background);
    }
  }
}

Size Display::size() const { return {getmaxx(stdscr), getmaxy(stdscr)}; }

void Display::show(const Lines& lines) const {
  const Size room = size();
  werase(stdscr);
  for (int row = 0; row < std::min(room.height, static_cast<int>(lines.size())); ++row) {
    wmove(stdscr, row, 0);
    Line line = lines[row];
    for (const Span& span : line.cut_to(room.width).spans()) {
      const Look look = look_of(span.style, terminal_.colours, span.selected);
      wattr_set(stdscr,
                (look.bold ? A_BOLD : 0) | (look.dim ? A_DIM : 0) | (look.reverse ? A_REVERSE : 0) |
                    (look.underline ? A_UNDERLINE : 0),
                terminal_.colours > 0 ? pair_of(span.style, span.selected) : short{0}, nullptr);
      waddstr(stdscr, (terminal_.ascii ? for_ascii(span.text) : span.text).c_str());
    }
  }
  wrefresh(stdscr);
}

Event Display::read(std::chrono::milliseconds patience) const {
  if (const auto event = waiting_event()) return *event;
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  poll(&input, 1, static_cast<int>(patience.count()));
  if ((input.revents & (POLLHUP | POLLERR | POLLNVAL)) != 0) return {key::hang_up};
  return waiting_event().value_or(Event{});
}

}  // namespace sonde::viewer
