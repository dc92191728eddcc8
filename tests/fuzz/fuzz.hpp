// A fuzz target is one file, NAME.cpp, that defines these two, and one line in CMakeLists.txt.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "common/mapped_file.hpp"

namespace sonde::fuzz {

// Valid inputs to start from.
std::vector<std::string> seeds();

// May throw sonde::Error, but not for a seed. Any other exception, a crash or a hang is a fault.
void test_one(Bytes input);

// For the targets' use.

// Ends the process if something that must hold does not.
void require(bool holds, const char* what);

// For parsers that take a path: a file with this content, which the next call replaces.
std::filesystem::path as_file(Bytes content);

// Several files as one input, and back. `parts_of` always gives `count` parts.
std::string joined(const std::vector<std::string>& parts);
std::vector<Bytes> parts_of(Bytes input, std::size_t count);

}  // namespace sonde::fuzz
