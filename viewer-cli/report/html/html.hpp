#pragma once

#include <memory>

#include "viewer-cli/report/report.hpp"
#include "viewer-cli/text/output.hpp"

namespace sonde::viewer {

// One file that loads nothing from outside. It is Illustrated, and its drawings are made for `terminal`.
std::unique_ptr<Report> html_report(Output& output, const Terminal& terminal);

}  // namespace sonde::viewer
