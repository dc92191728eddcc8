#pragma once

#include <memory>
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
    int width = 0;  // in cells
    int start = 0;
    int end = 0;
  };

  virtual ~OutlineTable() = default;

  const std::vector<Field>& fields() const { return fields_; }
  int numbers_width() const { return fields_.back().end + 1; }
  // Whether a column's inclusive and exclusive costs stand side by side, or only those that order the rows.
  virtual bool shows_both_scopes() const = 0;

  virtual Lines heading() const = 0;
  Line numbers(const std::vector<Cost>& costs) const;
  // The name, marked for loops and inlined calls, and as much of its place as fits.
  Line label(const Row& row, int room, bool full_name = false, bool found = false) const;

 protected:
  explicit OutlineTable(const Outline& outline) : outline_(outline) {}

  const Outline& outline() const { return outline_; }
  const Column& column_of(const Field& field) const { return outline_.analysis().columns()[field.column]; }
  void place_fields(std::vector<Field> fields, int room);
  Line title(const Field& field, const std::string& text) const;
  // The fields' titles, and what follows them.
  Line with_name(Line titles, std::string_view remark) const;
  virtual Line cell(const Field& field, const std::vector<Cost>& costs) const = 0;

 private:
  bool is_sorted_by(const Field& field) const;
  std::string place(const Row& row) const;

  const Outline& outline_;
  std::vector<Field> fields_;
  std::size_t hidden_ = 0;
};

// If the fields need more than `room` cells, it keeps those round the one that the rows are sorted by.
std::unique_ptr<OutlineTable> outline_table(const Outline& outline, int width, int room);

}  // namespace sonde::viewer
