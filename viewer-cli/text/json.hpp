#pragma once

#include <string>
#include <string_view>

namespace sonde::viewer {

// In ASCII, with bytes that are not UTF-8 replaced.
std::string json_string(std::string_view text);
// The shortest digits that read back as the same number, or null.
std::string json_number(double number);

}  // namespace sonde::viewer
