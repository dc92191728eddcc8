#pragma once

#include <cstdint>
#include <string>

#include "structure/arch/aarch64_words.hpp"

namespace sonde::structure::aarch64 {

// In Arm's syntax, or ".inst 0x..." if it is not known. Throws Error if Capstone cannot be loaded.
std::string text_of(Word word, std::uint64_t address);

// The same for the commonest instructions that came after Armv8.0, without Capstone. Empty for the others.
std::string text_of_extension(Word word);

}  // namespace sonde::structure::aarch64
