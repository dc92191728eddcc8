#include "structure/structure.hpp"

#include <algorithm>

#include "structure/range.hpp"

namespace sonde::structure {

const Statement* ModuleStructure::find(std::uint64_t address) const {
  return find_range(statements, address);
}

std::string module_label(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  return name.starts_with('[') && name.ends_with(']') ? name : "[" + name + "]";
}

}  // namespace sonde::structure
