#pragma once

#include <vector>

#include "viewer-cli/text/line.hpp"
#include "viewer-cli/views/outline.hpp"

namespace sonde::viewer {

// Draws an outline's rows, for the report and for the screen.
class OutlineTable {
 public:
  struct Field {
    std::size_t column;
    Scope scope;
    int start = 0;  // in cells
    int end = 0;
  };

  // If the fields need more than `room` cells, it keeps those round the one that the rows are sorted by.
  OutlineTable(const Outline& outline, int width, int room);

  // All the fields, shown or not, in order.
  static std::vector<Field> all_fields(const Outline& outline);
  const std::vector<Field>& fields() const { return fields_; }
  int numbers_width() const { return fields_.back().end + 1; }

  Lines heading() const;
  Line numbers(const std::vector<Cost>& costs) const;
  // The name, marked for loops and inlined calls, and as much of its place as fits.
  Line label(const Row& row, int room, bool full_name = false, bool found = false) const;

 private:
  int width_of(const Field& field) const;
  bool has_share(const Field& field) const;
  bool has_bar(const Field& field) const;
  std::string place(const Row& row) const;

  const Outline& outline_;
  const Analysis& analysis_;
  int bar_width_;
  std::vector<Field> fields_;
};

}  // namespace sonde::viewer
