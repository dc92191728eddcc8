#pragma once

// Styled text, which every view draws and which the report and the screen both show. Views draw with Unicode;
// `for_ascii` gives every glyph a stand-in of the same width for terminals that lack it.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::viewer {

enum class SiteId : std::uint32_t;

enum class Style : std::uint8_t {
  plain,
  faint,
  strong,
  heading,
  loop,
  inlined,
  mpi,
  bar,
  good,
  bad,
  warning,
  match,
  chrome,
  active_tab,
  other_fill,
  mpi_fill,
  first_fill,  // `fill_count` background colours, for flame graphs and timelines
};
constexpr unsigned fill_count = 12;
constexpr unsigned style_count = static_cast<unsigned>(Style::first_fill) + fill_count;

constexpr Style fill_style(std::size_t index) {
  return static_cast<Style>(static_cast<unsigned>(Style::first_fill) + index % fill_count);
}

// How a style looks. A colour is an index into the terminal's palette, or -1 for its default.
struct Look {
  short foreground = -1;
  short background = -1;
  bool bold = false;
  bool dim = false;
  bool reverse = false;
  bool underline = false;
};
Look look_of(Style style, int colours, bool selected = false);

struct Span {
  std::string text;
  Style style = Style::plain;
  bool selected = false;
};

enum class Align { left, right };

// One line of cells. All text is made printable as it is added, so a Line never holds a control character.
class Line {
 public:
  Line() = default;
  explicit Line(std::string_view text, Style style = Style::plain) { add(text, style); }

  Line& add(std::string_view text, Style style = Style::plain);
  Line& add(const Line& other);
  // Exactly `width` cells: padded, or cut with an ellipsis.
  Line& add_cell(const Line& content, int width, Align align = Align::left);
  Line& pad_to(int width, Style style = Style::plain);
  Line& cut_to(int width);
  Line& select();
  // On the screen, Enter on this line leads to that function or loop.
  Line& link_to(SiteId site);

  int width() const { return width_; }
  const std::vector<Span>& spans() const { return spans_; }
  std::string plain() const;
  SiteId link() const { return link_; }

 private:
  std::vector<Span> spans_;
  int width_ = 0;
  SiteId link_{};
};

using Lines = std::vector<Line>;

void append(Lines& lines, const Lines& more);
// `left` takes `width` cells.
Lines side_by_side(const Lines& left, int width, const Lines& right);

// Breaks `text` at spaces. The first line starts with `lead`, and the others are indented as far.
Lines wrap(const Line& lead, std::string_view text, int width, Style style = Style::plain);

// Stands for the rows that a list leaves out.
Line more_rows(std::size_t count);

std::string repeated(std::string_view glyph, int count);
std::string for_ascii(std::string_view text);

// What the output can show.
struct Terminal {
  int width = 120;
  int height = 0;  // 0 for a file or a pipe
  int colours = 0;
  bool ascii = false;
  bool wraps = false;  // so lines that are too long are better cut
};

// The line as bytes for a terminal or a file, without trailing spaces or a newline.
std::string encode(const Line& line, const Terminal& terminal);

}  // namespace sonde::viewer
