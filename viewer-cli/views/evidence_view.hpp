#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "viewer-cli/findings/findings.hpp"

namespace sonde::viewer {

// The view that shows what a finding rests on. It is always one that the database has.
struct EvidenceView {
  std::string_view view;
  std::vector<std::string> options;
};
EvidenceView evidence_view(const Analysis& analysis, const Finding& finding);

}  // namespace sonde::viewer
