#pragma once

#include <string>
#include <string_view>

namespace sonde::viewer {

// Printable text that stays text in HTML and XML, in an element or in a quoted attribute.
std::string escaped(std::string_view text);

}  // namespace sonde::viewer
