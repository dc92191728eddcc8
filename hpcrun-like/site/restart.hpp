// The gate's errands. Each ends with the program running again, whatever has gone wrong, and says nothing.
#pragma once

#include <span>
#include <string>

namespace sonde::site {

bool is_errand(const std::string& word);

// The words are those of contract.hpp. Throws only if the program can no longer be run at all.
[[noreturn]] void restart_program(std::span<const std::string> words);

}  // namespace sonde::site
