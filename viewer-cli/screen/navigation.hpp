#pragma once

// Ways through an outline, for the trees and the flame graph.

#include "viewer-cli/screen/pane.hpp"
#include "viewer-cli/views/search.hpp"

namespace sonde::viewer {

// The row that best shows a node of the call tree; the root if none does.
Row& row_for(Outline& outline, Node node);

// The row of another outline, perhaps of another experiment, that has the same path as far as that goes.
Row& counterpart(const Outline& from, const Row& row, Outline& to);
// Opens the rows of `to` whose counterparts are open below the root of `from`.
void copy_open_rows(const Outline& from, Outline& to);

// The next row in preorder that the search finds, going round. It looks into closed rows too. Null if none.
Row* next_found(Outline& outline, const Search& search, Row& start, Direction direction);

bool lies_below(const Row& row, const Row& ancestor);

}  // namespace sonde::viewer
