#pragma once

// What the tables of a comparison's summary share.

#include <string>

#include "viewer-cli/findings/changes.hpp"
#include "viewer-cli/report/report.hpp"

namespace sonde::viewer {

// These add `before`, `after`, `change` and `error`, and what `changes_layout` makes of them.
TableColumns with_change(TableColumns columns, Unit unit);
Values with_change(Values values, const Change& change, Unit unit, bool counts);

Layout changes_layout(std::string title, Shown label);

}  // namespace sonde::viewer
