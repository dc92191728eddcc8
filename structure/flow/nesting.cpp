#include "structure/flow/nesting.hpp"

#include <map>
#include <tuple>

#include "common/id.hpp"
#include "structure/flow/loop_places.hpp"

namespace sonde::structure {
namespace {

class Nester {
 public:
  Nester(const Function& function, const FlowGraph& graph, const FunctionSource& source)
      : graph_(graph),
        source_(source),
        forest_(find_loops(graph.successors, graph.entry)),
        places_(place_loops(graph, forest_, source)) {
    const Level& own = source.levels.front();
    std::string symbol = std::string(function.symbol) + (function.is_stub ? "@plt" : "");
    result_.scopes.push_back({.name = own.name,
                              .linker_name = std::move(symbol),
                              .source = own.source,
                              .address = function.entry});
  }

  FunctionStructure nest() {
    std::vector<LoopRange> loops;
    for (std::size_t block = 0; block + 1 < graph_.blocks.size(); ++block) {
      const auto [first, end] = graph_.blocks[block];
      if (forest_.innermost[block] != no_loop)
        loops.push_back(
            {{graph_.instructions[first].begin, graph_.instructions[end - 1].end}, forest_.innermost[block]});
    }
    for (const SourceSpan& span : source_.spans) {
      for (std::uint64_t address = span.begin; address < span.end;) {
        const auto next = first_after(loops, address);
        const bool is_inside = next != loops.end() && next->contains(address);
        const std::uint64_t end =
            next == loops.end() ? span.end : std::min(span.end, is_inside ? next->end : next->begin);
        add_statement({address, end, scope_of(is_inside ? next->loop : no_loop, span.level), span.source});
        address = end;
      }
    }
    return std::move(result_);
  }

 private:
  struct LoopRange : Range {
    std::uint32_t loop = no_loop;
  };

  void add_statement(const Statement& statement) {
    Statement* last = result_.statements.empty() ? nullptr : &result_.statements.back();
    if (last != nullptr && last->end == statement.begin && last->scope == statement.scope &&
        last->source == statement.source) {
      last->end = statement.end;
    } else {
      result_.statements.push_back(statement);
    }
  }

  ScopeId add_scope(Scope scope) {
    result_.scopes.push_back(std::move(scope));
    return id_at<ScopeId>(result_.scopes.size() - 1);
  }

  bool lies_under(std::uint32_t level, std::uint32_t outer) const {
    while (level > outer) level = source_.levels[level].parent;
    return level == outer;
  }

  ScopeId scope_of(std::uint32_t loop, std::uint32_t level) {
    // A caller's instruction that was scheduled into a callee's loop stays the caller's.
    while (loop != no_loop && (places_[loop].is_part_of_parent || !lies_under(level, places_[loop].level)))
      loop = forest_.loops[loop].parent;
    if (loop == no_loop && level == 0) return ScopeId{};
    if (const auto known = scopes_.find({loop, level}); known != scopes_.end()) return known->second;
    const ScopeId scope =
        loop != no_loop && places_[loop].level == level ? add_loop(loop) : add_call(loop, level);
    return scopes_[{loop, level}] = scope;
  }

  ScopeId add_loop(std::uint32_t index) {
    const Loop& loop = forest_.loops[index];
    const bool is_junction = loop.header + 1 == graph_.blocks.size();
    const Block& header = graph_.blocks[is_junction ? loop.blocks.front() : loop.header];
    return add_scope({.kind = ScopeKind::loop,
                      .parent = scope_of(loop.parent, places_[index].level),
                      .source = places_[index].source,
                      .address = graph_.instructions[header.first].begin});
  }

  // Copies of one call, as unrolling makes them, share a scope.
  ScopeId add_call(std::uint32_t loop, std::uint32_t level) {
    const Level& call = source_.levels[level];
    const ScopeId parent = scope_of(loop, call.parent);
    const auto [entry, is_new] = calls_.try_emplace(
        {parent, call.call_site.file, call.call_site.line, call.source.file, call.source.line, call.name});
    if (is_new) {
      entry->second = add_scope({.kind = ScopeKind::inlined_call,
                                 .parent = parent,
                                 .name = call.name,
                                 .source = call.source,
                                 .call_site = call.call_site});
    }
    return entry->second;
  }

  const FlowGraph& graph_;
  const FunctionSource& source_;
  LoopForest forest_;
  std::vector<LoopPlace> places_;
  FunctionStructure result_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, ScopeId> scopes_;  // by loop and level
  std::map<std::tuple<ScopeId, FileId, std::uint32_t, FileId, std::uint32_t, std::string_view>, ScopeId>
      calls_;
};

}  // namespace

FunctionStructure nest(const Function& function, const FlowGraph& graph, FunctionSource source) {
  FunctionStructure structure = Nester(function, graph, source).nest();
  structure.files = std::move(source.files);
  return structure;
}

std::vector<Range> parts_of(const FunctionStructure& function) {
  std::vector<Range> parts;
  for (const Statement& statement : function.statements) {
    if (parts.empty() || parts.back().end != statement.begin) parts.push_back({statement.begin});
    parts.back().end = statement.end;
  }
  return parts;
}

}  // namespace sonde::structure
