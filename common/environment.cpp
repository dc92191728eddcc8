#include "common/environment.hpp"

#include <cstdlib>

#include "common/text.hpp"

namespace sonde {

std::string_view variable_in_place(std::string_view name) {
  const char* value = std::getenv(std::string(name).c_str());
  return value != nullptr ? value : "";
}

std::string variable(const std::string& name) { return std::string(variable_in_place(name)); }

std::string first_set(const char* names) {
  for (const std::string& name : split(names, ' ')) {
    if (!variable(name).empty()) return name;
  }
  return "";
}

}  // namespace sonde
