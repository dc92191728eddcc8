#pragma once

#include <string>

#include "common/id.hpp"
#include "structure/structure.hpp"

namespace sonde::structure {

// All that a structure says about an address, outermost first.
inline std::string describe(const ModuleStructure& module, std::uint64_t address) {
  const auto place = [&](const SourceLine& source) {
    return module.files[index_of(source.file)] + ":" + std::to_string(source.line);
  };
  const Statement* statement = module.find(address);
  if (statement == nullptr) return "nothing";
  std::string text = place(statement->source);
  for (ScopeId id = statement->scope; id != ScopeId::none; id = module.scopes[index_of(id)].parent) {
    const Scope& scope = module.scopes[index_of(id)];
    std::string link = scope.kind == ScopeKind::loop ? "loop" : scope.name;
    link += " " + place(scope.source);
    link += scope.kind == ScopeKind::inlined_call ? " from " + place(scope.call_site)
                                                  : " @" + std::to_string(scope.address);
    text.insert(0, link + " > ");
  }
  return text;
}

}  // namespace sonde::structure
