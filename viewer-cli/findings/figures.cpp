#include "viewer-cli/findings/figures.hpp"

namespace sonde::viewer {
namespace {

Settings with_clock(const Analysis& chosen) {
  Settings settings = chosen.settings();
  settings.metrics = {
      chosen.experiment().metrics[clock_for_findings(chosen).value_or(chosen.primary())].name};
  return settings;
}

}  // namespace

ClockedEvidence::ClockedEvidence(const Analysis& chosen)
    : analysis_(chosen.shared_experiment(), with_clock(chosen)),
      evidence_(gather_evidence(analysis_, clock_for_findings(chosen).has_value())) {}

}  // namespace sonde::viewer
