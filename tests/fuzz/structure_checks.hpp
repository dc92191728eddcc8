#pragma once

#include "common/id.hpp"
#include "structure/structure.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace sonde::fuzz {

// What structure.hpp promises, and the builder relies on.
inline void check_structure(const structure::ModuleStructure& module) {
  using namespace structure;
  const auto has_file = [&](const SourceLine& source) { return index_of(source.file) < module.files.size(); };
  for (std::size_t index = 0; const Scope& scope : module.scopes) {
    require(
        scope.kind == ScopeKind::function ? scope.parent == ScopeId::none : index_of(scope.parent) < index,
        "exactly the functions have no parent, and a parent comes first");
    require(has_file(scope.source) && has_file(scope.call_site), "a scope has a file");
    ++index;
  }
  for (std::uint64_t covered = 0; const Statement& statement : module.statements) {
    require(covered <= statement.begin && statement.begin < statement.end,
            "statements are sorted and disjoint");
    require(index_of(statement.scope) < module.scopes.size() && has_file(statement.source),
            "a statement has a scope and a file");
    covered = statement.end;
  }
}

}  // namespace sonde::fuzz
