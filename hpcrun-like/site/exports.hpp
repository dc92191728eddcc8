// `sonde auto`: the lines that switch measuring on.
#pragma once

#include <span>
#include <string>

namespace sonde::site {

// What the command prints.
std::string answer_auto(std::span<const std::string> words);

}  // namespace sonde::site
