// Which loop of the source is this cycle of machine code? The line of its header does not say: that often
// lies in an inlined iterator, or in the middle of the body. The code that controls it does.
//
//     10  for (i = 0; i < n; ++i)         guard:  if (n < 4) goto rest        line 10
//     11    y[i] += a * x[i];             body:   y[i:4] += a * x[i:4]        line 11
//                                         test:   if ((i += 4) < m) goto body no line, so it seems to be 11
//                                         rest:   i = n & ~3                  line 10
//
// A loop stands on the first line of its exit tests, which come from the `for` or `while` or from a `break`
// below it. Tests without a line, as GCC makes them for vectors, take the line that brackets the loop: the
// nearest that is both on a guard before it and on the code after it. Here that is 10.
//
// The line is that of the innermost inlined call that holds both the tests and the body. So a loop lies in an
// inlined `for_each`, but not in an inlined `it != end`.
#include "structure/flow/loop_places.hpp"

#include <optional>
#include <set>

#include "structure/flow/copied_tests.hpp"

namespace sonde::structure {
namespace {

class LoopPlacer {
 public:
  LoopPlacer(const FlowGraph& graph, const LoopForest& forest, const FunctionSource& source)
      : graph_(graph),
        forest_(forest),
        source_(source),
        predecessors_(reversed(graph.successors)),
        tested_at_(forest.loops.size()),
        places_(forest.loops.size()),
        inner_(forest.loops.size()) {
    auto span = source.spans.begin();
    for (const Instruction& instruction : graph.instructions) {
      while (span->end <= instruction.begin) ++span;
      lines_.push_back({span->level, span->source});
    }
    for (std::uint32_t loop = 0; loop < forest.loops.size(); ++loop) find_exits(loop);
  }

  std::vector<LoopPlace> place() {
    for (std::uint32_t loop = forest_.loops.size(); loop-- > 0;) {
      place_loop(loop);
      const std::uint32_t parent = forest_.loops[loop].parent;
      if (parent != no_loop) inner_[parent].push_back(loop);
    }
    return std::move(places_);
  }

 private:
  struct InlinedLine {
    std::uint32_t level = 0;
    SourceLine source;
  };

  struct ExitTest : InlinedLine {
    std::uint32_t target = 0;  // the block outside the loop
  };

  // The call in `level` under which `inner` lies, or `level` itself if they are the same.
  std::optional<std::uint32_t> step_towards(std::uint32_t level, std::uint32_t inner) const {
    if (inner == level) return level;
    while (inner > level && source_.levels[inner].parent != level) inner = source_.levels[inner].parent;
    return inner > level ? std::optional(inner) : std::nullopt;
  }

  // Where a line appears in the source of `level`.
  SourceLine seen_from(std::uint32_t level, const InlinedLine& inlined) const {
    const auto step = step_towards(level, inlined.level);
    if (!step) return {};
    return *step == level ? inlined.source : source_.levels[*step].call_site;
  }

  void find_exits(std::uint32_t loop) {
    std::vector<std::uint32_t>& exits = exits_.emplace_back();
    std::vector<ExitTest>& tests = tests_.emplace_back();
    for (const std::uint32_t block : forest_.loops[loop].blocks) {
      const auto [first, end] = graph_.blocks[block];
      if (first == end || graph_.instructions[end - 1].flow == Flow::call) continue;
      // Clang gives no line to a branch that it has merged from several.
      std::uint32_t instruction = end - 1;
      while (instruction > first && lines_[instruction].source.line == 0) --instruction;
      for (const std::uint32_t next : graph_.successors[block]) {
        if (forest_.holds(loop, next)) continue;
        exits.push_back(block);
        if (lines_[instruction].source.line != 0) tests.push_back({lines_[instruction], next});
        break;
      }
    }
  }

  template <class Visit>
  void for_each_instruction(std::uint32_t loop, Visit visit) const {
    for (const std::uint32_t block : forest_.loops[loop].blocks)
      for (std::uint32_t index = graph_.blocks[block].first; index < graph_.blocks[block].end; ++index)
        if (graph_.instructions[index].flow != Flow::padding && lines_[index].source.line != 0) visit(index);
  }

  // Such an instruction takes effect each time that it runs, so no compiler moves it into a loop.
  bool calls_or_steps(const Instruction& instruction) const {
    if (instruction.flow == Flow::call) return true;
    const Semantics semantics = decoder_for(*graph_.binary)->semantics(*graph_.binary, instruction);
    const bool follows_pointer = semantics.loads && (semantics.writes & semantics.memory.base) != 0;
    return semantics.step || semantics.memory.writeback || follows_pointer;
  }

  // The scheduler moves a few of the caller's instructions into a callee's loop. But in
  // `while (less(*it, pivot)) ++it;` the one step outside `less` makes the loop the caller's.
  bool holds_body(std::uint32_t level, std::uint32_t loop) const {
    std::size_t inside = 0;
    std::vector<Instruction> outside;
    for_each_instruction(loop, [&](std::uint32_t index) {
      if (step_towards(level, lines_[index].level)) {
        ++inside;
      } else {
        outside.push_back(graph_.instructions[index]);
      }
    });
    constexpr std::size_t instructions_per_stray = 3;
    return inside >= instructions_per_stray * outside.size() &&
           std::ranges::none_of(outside, [&](const Instruction& stray) { return calls_or_steps(stray); });
  }

  std::uint32_t choose_level(std::uint32_t loop, const std::vector<InlinedLine>& marks) const {
    std::uint32_t level = 0;
    while (!marks.empty()) {
      const std::uint32_t step = *step_towards(level, marks.front().level);
      const auto agrees = [&](const InlinedLine& mark) { return step_towards(level, mark.level) == step; };
      if (step == level || !std::ranges::all_of(marks, agrees) || !holds_body(step, loop)) break;
      level = step;
    }
    return level;
  }

  // Lines inside the level's own function come before those of macros and included files.
  SourceLine earliest(std::uint32_t level, std::span<const InlinedLine> marks) const {
    const SourceLine& start = source_.levels[level].source;
    const auto rank = [&](const SourceLine& line) {
      return std::tuple(line.line == 0, line.file != start.file, line.line < start.line, line.line);
    };
    SourceLine best;
    for (const InlinedLine& mark : marks)
      if (const SourceLine line = seen_from(level, mark); rank(line) < rank(best)) best = line;
    return best;
  }

  // The blocks that are a few steps outside the loop, within one iteration of the loop around it.
  std::vector<std::uint32_t> surroundings(std::uint32_t loop, const Successors& edges, bool forwards) const {
    constexpr std::size_t most_blocks = 12;
    const std::uint32_t parent = forest_.loops[loop].parent;
    const std::uint32_t boundary = parent != no_loop ? forest_.loops[parent].header : graph_.entry;
    std::vector<std::uint32_t> found;
    const auto extend = [&](std::uint32_t block) {
      if (!forwards && block == boundary) return;
      for (const std::uint32_t next : edges[block]) {
        const bool is_beyond =
            (forwards && next == boundary) || (parent != no_loop && !forest_.holds(parent, next));
        if (!is_beyond && !forest_.holds(loop, next) && found.size() < most_blocks &&
            std::ranges::count(found, next) == 0)
          found.push_back(next);
      }
    };
    for (const std::uint32_t block : forest_.loops[loop].blocks) extend(block);
    for (std::size_t done = 0; done < found.size();) extend(found[done++]);
    return found;
  }

  // An instruction's line in the source that holds a loop. 0 if it is in another file, or before `floor`.
  std::uint32_t line_of(const InlinedLine& inlined, const LoopPlace& place, std::uint32_t floor) const {
    const SourceLine seen = seen_from(place.level, inlined);
    return seen.file == place.source.file && seen.line >= floor ? seen.line : 0;
  }

  // A loop cannot open above its function, nor on or above the test of a loop around it.
  std::uint32_t lowest_opening(std::uint32_t loop, const LoopPlace& place) const {
    const SourceLine& start = source_.levels[place.level].source;
    std::uint32_t floor = start.file == place.source.file ? start.line : 0;
    for (std::uint32_t outer = forest_.loops[loop].parent; outer != no_loop;
         outer = forest_.loops[outer].parent)
      for (const ExitTest& test : tests_[outer])
        if (const std::uint32_t line = line_of(test, place, floor); line != 0 && line < place.source.line)
          floor = line + 1;
    return floor;
  }

  // The lines of the branches on the way into a loop.
  std::set<std::uint32_t> guards_of(std::uint32_t loop, const LoopPlace& place, std::uint32_t floor) const {
    std::set<std::uint32_t> guards;
    for (const std::uint32_t block : surroundings(loop, predecessors_, false)) {
      const auto [first, end] = graph_.blocks[block];
      if (first < end && graph_.instructions[end - 1].flow == Flow::branch)
        guards.insert(line_of(lines_[end - 1], place, floor));
    }
    return guards;
  }

  // Whether a row of the line table begins at the branch that ends the block, or at its comparison.
  bool test_has_own_line(std::uint32_t block) const {
    const auto [first, end] = graph_.blocks[block];
    const SourceSpan* span = find_range(source_.spans, graph_.instructions[end - 1].begin);
    return span != nullptr &&
           span->begin >= graph_.instructions[end - std::min(test_length, end - first)].begin;
  }

  std::uint32_t bracketing_line(std::uint32_t loop, const LoopPlace& place) const {
    const std::uint32_t floor = lowest_opening(loop, place);
    std::set<std::uint32_t> guards = guards_of(loop, place, floor);
    // A guard that is the same in every round of the outer loop may stand in front of that.
    if (const std::uint32_t outer = forest_.loops[loop].parent; outer != no_loop)
      guards.merge(guards_of(outer, place, floor));
    std::uint32_t nearest = 0;
    for (const std::uint32_t block : surroundings(loop, graph_.successors, true)) {
      for (std::uint32_t index = graph_.blocks[block].first; index < graph_.blocks[block].end; ++index) {
        const std::uint32_t line = line_of(lines_[index], place, floor);
        if (line < place.source.line && guards.contains(line)) nearest = std::max(nearest, line);
      }
    }
    return nearest != 0 ? nearest : place.source.line;
  }

  void place_loop(std::uint32_t loop) {
    std::vector<InlinedLine> marks(tests_[loop].begin(), tests_[loop].end());
    if (marks.empty())
      for_each_instruction(loop, [&](std::uint32_t index) { marks.push_back(lines_[index]); });
    const std::size_t own_marks = marks.size();
    for (const std::uint32_t inner : inner_[loop])
      marks.push_back({places_[inner].level, places_[inner].source});
    LoopPlace& place = places_[loop];
    place.level = choose_level(loop, marks);
    tested_at_[loop] = earliest(place.level, std::span(marks).first(own_marks));
    place.source = tested_at_[loop];
    const auto has_line = [&](std::uint32_t exit) { return test_has_own_line(exit); };
    if (place.source.line != 0 && std::ranges::none_of(exits_[loop], has_line))
      place.source.line = bracketing_line(loop, place);
    // A `do` loop is tested at its end, but still opens no later than the loops inside it.
    marks.erase(marks.begin(), marks.begin() + static_cast<std::ptrdiff_t>(own_marks));
    marks.push_back({place.level, place.source});
    place.source = earliest(place.level, marks);
    for (const std::uint32_t inner : inner_[loop])
      places_[inner].is_part_of_parent = is_same_loop(inner, loop);
  }

  bool is_same_loop(std::uint32_t inner, std::uint32_t outer) const {
    const std::uint32_t level = places_[outer].level;
    const SourceLine& test_line = tested_at_[outer];
    // With one header, only the source tells an inner loop from a `continue` before the outer loop's test.
    if (forest_.loops[inner].header == forest_.loops[outer].header)
      return seen_from(level, {places_[inner].level, tested_at_[inner]}).line <= test_line.line;

    if (CopiedTests(graph_, forest_, predecessors_).make_cycle(inner, outer, exits_[outer])) return true;
    // The test of a true inner loop, even one on the same line, leads back into the outer loop.
    if (test_line.line == 0 || places_[inner].level != level || tested_at_[inner] != test_line) return false;
    return std::ranges::any_of(tests_[inner], [&](const ExitTest& test) {
      return seen_from(level, test) == test_line && !forest_.holds(outer, test.target);
    });
  }

  const FlowGraph& graph_;
  const LoopForest& forest_;
  const FunctionSource& source_;
  std::vector<InlinedLine> lines_;  // of each instruction
  Successors predecessors_;

  // By loop:
  std::vector<std::vector<std::uint32_t>> exits_;  // the blocks that can leave it
  std::vector<std::vector<ExitTest>> tests_;       // those of them that have a line
  std::vector<SourceLine> tested_at_;
  std::vector<LoopPlace> places_;
  std::vector<std::vector<std::uint32_t>> inner_;
};

}  // namespace

std::vector<LoopPlace> place_loops(const FlowGraph& graph, const LoopForest& forest,
                                   const FunctionSource& source) {
  if (forest.loops.empty()) return {};
  return LoopPlacer(graph, forest, source).place();
}

}  // namespace sonde::structure
