#pragma once

#include <memory>

#include "viewer-cli/commands/options.hpp"

namespace sonde::viewer {

// Opens the two paths of `sonde diff`, and compares them as the options say.
std::shared_ptr<const Analysis> open_comparison(const Options& options);

// The exit status for --fail-above, with the reason on standard error.
int judge(const Analysis& comparison, const Options& options);

}  // namespace sonde::viewer
