#include "common/environment.hpp"

#include <cstdlib>

#include "common/text.hpp"

namespace sonde {

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

std::string first_set(const char* names) {
  for (const std::string& name : split(names, ' ')) {
    if (!variable(name).empty()) return name;
  }
  return "";
}

}  // namespace sonde
