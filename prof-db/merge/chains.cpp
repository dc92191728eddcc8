#include "prof-db/merge/chains.hpp"

#include <algorithm>
#include <unordered_map>

#include "common/id.hpp"

namespace sonde::prof {
namespace {

using structure::ScopeId;
using structure::ScopeKind;

class ChainMaker {
 public:
  ChainMaker(const std::string& module, const structure::ModuleStructure& structure, Interner<Label>& labels)
      : module_(module), structure_(structure), labels_(labels) {}

  Chain chain_at(std::uint64_t address) {
    const structure::Statement* statement = structure_.find(address);
    if (statement == nullptr)
      return {labels_.add({.kind = ContextKind::instruction, .module = module_, .offset = address})};
    const auto [known, is_new] = by_scope_.try_emplace(statement->scope);
    if (is_new) known->second = chain_to(statement->scope);
    Chain chain = known->second;
    // A table of symbols knows no files.
    if (!file_of(statement->source).empty()) chain.push_back(line_at(statement->source));
    return chain;
  }

 private:
  const std::string& file_of(const structure::SourceLine& source) const {
    return structure_.files[index_of(source.file)];
  }

  std::uint32_t line_at(const structure::SourceLine& source) {
    return labels_.add(line_label(file_of(source), source.line));
  }

  Chain chain_to(ScopeId innermost) {
    Chain chain;
    for (ScopeId id = innermost; id != ScopeId::none;) {
      const structure::Scope& scope = structure_.scopes[index_of(id)];
      Label label{.name = scope.name,
                  .file = file_of(scope.source),
                  .line = scope.source.line,
                  .module = module_,
                  .offset = scope.address};
      if (scope.kind == ScopeKind::loop) {
        label.kind = ContextKind::loop;
        label.relation = Relation::lexical;
      } else if (label.name.empty()) {
        label.name = "<unknown procedure>";
      }
      if (scope.kind == ScopeKind::inlined_call) label.relation = Relation::inlined_call;
      chain.push_back(labels_.add(label));
      if (scope.kind == ScopeKind::inlined_call) chain.push_back(line_at(scope.call_site));
      id = scope.parent;
    }
    std::reverse(chain.begin(), chain.end());
    return chain;
  }

  const std::string& module_;
  const structure::ModuleStructure& structure_;
  Interner<Label>& labels_;
  std::unordered_map<ScopeId, Chain> by_scope_;
};

}  // namespace

std::vector<Chain> chains_of(const std::string& module, const structure::ModuleStructure& structure,
                             std::span<const std::uint64_t> addresses, Interner<Label>& labels) {
  ChainMaker maker(module, structure, labels);
  std::vector<Chain> chains;
  chains.reserve(addresses.size());
  for (const std::uint64_t address : addresses) chains.push_back(maker.chain_at(address));
  return chains;
}

}  // namespace sonde::prof
