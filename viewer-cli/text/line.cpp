#include "viewer-cli/text/line.hpp"

#include <algorithm>
#include <array>
#include <cwchar>
#include <utility>

#include "common/text.hpp"
#include "common/utf8.hpp"

namespace sonde::viewer {
namespace {

struct Character {
  char32_t code;
  std::size_t bytes;
  int cells;
};

// `text` is valid UTF-8, since it has been through `printable`.
Character first_character(std::string_view text) {
  const auto [code, bytes] = first_code_point(text);
  const int cells = code < 0x80 ? 1 : wcwidth(static_cast<wchar_t>(code));
  return {code, std::max<std::size_t>(bytes, 1), cells < 0 ? 1 : cells};
}

// The bytes and cells of the longest start of `text` that fits `limit` cells.
std::pair<std::size_t, int> fitting(std::string_view text, int limit) {
  std::size_t bytes = 0;
  int cells = 0;
  while (bytes < text.size()) {
    const Character next = first_character(text.substr(bytes));
    if (next.cells > limit - cells) break;
    bytes += next.bytes;
    cells += next.cells;
  }
  return {bytes, cells};
}

int width_of(std::string_view text) { return fitting(text, INT32_MAX).second; }

std::string escape_sequence(const Look& look) {
  std::string codes;
  if (look.bold) codes += ";1";
  if (look.dim) codes += ";2";
  if (look.underline) codes += ";4";
  if (look.reverse) codes += ";7";
  if (look.foreground >= 0)
    codes += (look.foreground < 8 ? ";3" : ";38;5;") + std::to_string(look.foreground);
  if (look.background >= 0)
    codes += (look.background < 8 ? ";4" : ";48;5;") + std::to_string(look.background);
  return codes.empty() ? "" : "\033[" + codes.substr(1) + "m";
}

Look fill_look(unsigned index, int colours) {
  constexpr std::array<short, fill_count> rich{215, 117, 150, 218, 228, 147, 79, 210, 187, 183, 109, 179};
  constexpr std::array<short, 5> basic{3, 6, 2, 7, 1};
  if (colours >= 256) return {.foreground = 16, .background = rich.at(index)};
  if (colours >= 8) return {.foreground = 0, .background = basic.at(index % basic.size())};
  return {};
}

}  // namespace

Look look_of(Style style, int colours, bool selected) {
  if (selected && colours < 256) return {.reverse = true};
  if (selected) {
    const short foreground = style == Style::bar ? 117 : style == Style::faint ? 152 : 231;
    return {.foreground = foreground, .background = 24, .bold = style == Style::strong};
  }
  constexpr short red = 1, green = 2, yellow = 3, blue = 4, magenta = 5, cyan = 6;
  const auto colour = [colours](short index) { return colours >= 8 ? index : short{-1}; };
  const bool rich = colours >= 256;
  switch (style) {
    case Style::plain: return {};
    case Style::faint: return {.dim = true};
    case Style::strong: return {.bold = true};
    case Style::heading: return {.foreground = colour(cyan), .bold = true};
    case Style::loop: return {.foreground = colour(yellow)};
    case Style::inlined: return {.foreground = colour(green)};
    case Style::mpi: return {.foreground = colour(magenta)};
    case Style::bar: return {.foreground = colour(rich ? short{33} : blue)};
    case Style::good: return {.foreground = colour(green), .bold = true};
    case Style::bad: return {.foreground = colour(red), .bold = true};
    case Style::warning: return {.foreground = colour(yellow), .bold = true};
    case Style::match: return {.foreground = colour(red), .bold = true, .underline = true};
    case Style::chrome: return rich ? Look{.foreground = 252, .background = 238} : Look{.reverse = true};
    case Style::active_tab:
      return rich ? Look{.foreground = 16, .background = 117, .bold = true} : Look{.bold = true};
    case Style::other_fill: return rich ? Look{.foreground = 16, .background = 248} : Look{};
    case Style::mpi_fill:
      return {.foreground = colour(rich ? 231 : 7), .background = colour(rich ? 97 : magenta)};
    default:
      return fill_look(static_cast<unsigned>(style) - static_cast<unsigned>(Style::first_fill), colours);
  }
}

Line& Line::add(std::string_view text, Style style) {
  if (text.empty()) return *this;
  std::string safe = printable(text);
  width_ += width_of(safe);
  if (!spans_.empty() && spans_.back().style == style && !spans_.back().selected) {
    spans_.back().text += safe;
  } else {
    spans_.push_back({std::move(safe), style});
  }
  return *this;
}

Line& Line::add(const Line& other) {
  spans_.insert(spans_.end(), other.spans_.begin(), other.spans_.end());
  width_ += other.width_;
  return *this;
}

Line& Line::add_cell(const Line& content, int width, Align align) {
  const int end = width_ + width;
  if (align == Align::right) pad_to(end - content.width());
  return add(content.width() <= width ? content : Line(content).cut_to(width)).pad_to(end);
}

Line& Line::pad_to(int width, Style style) {
  return width > width_ ? add(std::string(width - width_, ' '), style) : *this;
}

Line& Line::cut_to(int width) {
  if (width_ <= width) return *this;
  if (width <= 0) return *this = Line().link_to(link_);
  width_ = 0;
  for (std::size_t i = 0; i < spans_.size(); ++i) {
    std::string& text = spans_[i].text;
    const auto [bytes, cells] = fitting(text, width - 1 - width_);
    width_ += cells;
    if (bytes == text.size()) continue;
    text.resize(bytes);
    text += "…";
    ++width_;
    spans_.resize(i + 1);
  }
  return *this;
}

Line& Line::select() {
  for (Span& span : spans_) span.selected = true;
  return *this;
}

Line& Line::link_to(SiteId site) {
  link_ = site;
  return *this;
}

std::string Line::plain() const {
  std::string text;
  for (const Span& span : spans_) text += span.text;
  return text;
}

void append(Lines& lines, const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); }

Lines side_by_side(const Lines& left, int width, const Lines& right) {
  Lines lines(std::max(left.size(), right.size()));
  for (std::size_t row = 0; row < lines.size(); ++row) {
    lines[row].add_cell(row < left.size() ? left[row] : Line(), width);
    if (row < right.size()) lines[row].add(right[row]);
  }
  return lines;
}

Lines wrap(const Line& lead, std::string_view text, int width, Style style) {
  const std::string safe = printable(text);
  const int room = std::max(width - lead.width(), 10);
  Lines lines;
  std::string_view rest = safe;
  do {
    std::size_t bytes = fitting(rest, room).first;
    const std::size_t space = rest.rfind(' ', bytes);
    if (bytes < rest.size() && space != std::string_view::npos && space > 0) bytes = space;
    lines.push_back(lines.empty() ? lead : Line().pad_to(lead.width()));
    lines.back().add(rest.substr(0, bytes), style);
    rest.remove_prefix(std::min(rest.find_first_not_of(' ', bytes), rest.size()));
  } while (!rest.empty());
  return lines;
}

Line more_rows(std::size_t count) {
  return Line("  … " + std::to_string(count) + " more; --all shows them", Style::faint);
}

std::string repeated(std::string_view glyph, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += glyph;
  return text;
}

std::string for_ascii(std::string_view text) {
  constexpr std::u32string_view glyphs = U"█▉▊▋▌▍▎▏▁▂▃▄▅▆▇▸▾…·─│›←→↑↓▼±µ×‹▒░▓⋮┬┤└▲";
  constexpr std::string_view stand_ins = "#####:..__..::#+-~--|><>^vv~ux<=.%:+|+^";
  static_assert(glyphs.size() == stand_ins.size());
  std::string result;
  while (!text.empty()) {
    const Character next = first_character(text);
    const std::size_t known = next.code < 0x80 ? glyphs.npos : glyphs.find(next.code);
    result.append(next.cells, next.code < 0x80 ? text[0] : known == glyphs.npos ? '?' : stand_ins[known]);
    text.remove_prefix(next.bytes);
  }
  return result;
}

std::string encode(const Line& line, const Terminal& terminal) {
  std::string bytes;
  for (const Span& span : line.spans()) {
    const std::string start =
        terminal.colours > 0 ? escape_sequence(look_of(span.style, terminal.colours, span.selected)) : "";
    bytes += start;
    bytes += terminal.ascii ? for_ascii(span.text) : span.text;
    if (!start.empty()) bytes += "\033[0m";
  }
  bytes.erase(bytes.find_last_not_of(' ') + 1);
  return bytes;
}

}  // namespace sonde::viewer
