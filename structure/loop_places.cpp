// Which loop of the source is this cycle of machine code? The line of its header does not say: that often
// lies in an inlined iterator, or in the middle of the body. The tests that leave the loop do, since they
// come from the `for` or `while` itself or from a `break` below it.
//
// So the search descends the tree of inlined calls until a level holds an exit test, and takes the smallest
// line of the tests. It stops early where the tests lie in a callee (`it != end`) but the body does not.
#include "structure/loop_places.hpp"

#include <optional>

namespace sonde::structure {
namespace {

class LoopPlacer {
 public:
  LoopPlacer(const FlowGraph& graph, const LoopForest& forest, const FunctionSource& source)
      : graph_(graph),
        forest_(forest),
        source_(source),
        places_(forest.loops.size()),
        inner_(forest.loops.size()) {
    auto span = source.spans.begin();
    for (const Instruction& instruction : graph.instructions) {
      while (span->end <= instruction.begin) ++span;
      points_.push_back({span->level, span->source});
    }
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
  struct Point {
    std::uint32_t level = 0;
    SourceLine source;
  };

  struct Test : Point {
    std::uint32_t block = 0;
    std::uint32_t exit = 0;
  };

  bool holds(std::uint32_t loop, std::uint32_t block) const {
    std::uint32_t inner = forest_.innermost[block];
    while (inner != no_loop && inner > loop) inner = forest_.loops[inner].parent;
    return inner == loop;
  }

  // The call in `level` under which `inner` lies, or `level` itself if they are the same.
  std::optional<std::uint32_t> step_towards(std::uint32_t level, std::uint32_t inner) const {
    if (inner == level) return level;
    while (inner > level && source_.levels[inner].parent != level) inner = source_.levels[inner].parent;
    return inner > level ? std::optional(inner) : std::nullopt;
  }

  // Where a point appears in the source of `level`.
  SourceLine seen_from(std::uint32_t level, const Point& point) const {
    const auto step = step_towards(level, point.level);
    if (!step) return {};
    return *step == level ? point.source : source_.levels[*step].call_site;
  }

  std::vector<Test> exit_tests(std::uint32_t loop) const {
    std::vector<Test> tests;
    for (const std::uint32_t block : forest_.loops[loop].blocks) {
      const auto [first, end] = graph_.blocks[block];
      if (first == end || graph_.instructions[end - 1].flow == Flow::call) continue;
      // Clang gives no line to a branch that it has merged from several.
      std::uint32_t instruction = end - 1;
      while (instruction > first && points_[instruction].source.line == 0) --instruction;
      for (const std::uint32_t next : graph_.successors[block]) {
        if (holds(loop, next)) continue;
        if (points_[instruction].source.line != 0) tests.push_back({points_[instruction], block, next});
        break;
      }
    }
    return tests;
  }

  template <class Visit>
  void for_each_instruction(std::uint32_t loop, Visit visit) const {
    for (const std::uint32_t block : forest_.loops[loop].blocks)
      for (std::uint32_t index = graph_.blocks[block].first; index < graph_.blocks[block].end; ++index)
        if (graph_.instructions[index].flow != Flow::padding && points_[index].source.line != 0) visit(index);
  }

  // The scheduler moves a few of the caller's instructions into a callee's loop, but never a call.
  bool holds_body(std::uint32_t level, std::uint32_t loop) const {
    std::size_t inside = 0;
    std::size_t outside = 0;
    bool calls_outside = false;
    for_each_instruction(loop, [&](std::uint32_t index) {
      const bool is_inside = step_towards(level, points_[index].level).has_value();
      ++(is_inside ? inside : outside);
      if (!is_inside && graph_.instructions[index].flow == Flow::call) calls_outside = true;
    });
    return !calls_outside && inside >= 3 * outside;
  }

  std::uint32_t choose_level(std::uint32_t loop, const std::vector<Point>& marks) const {
    std::uint32_t level = 0;
    while (!marks.empty()) {
      const std::uint32_t step = *step_towards(level, marks.front().level);
      const auto agrees = [&](const Point& mark) { return step_towards(level, mark.level) == step; };
      if (step == level || !std::ranges::all_of(marks, agrees) || !holds_body(step, loop)) break;
      level = step;
    }
    return level;
  }

  // Lines inside the level's own function come before those of macros and included files.
  SourceLine earliest(std::uint32_t level, const std::vector<Point>& marks) const {
    const SourceLine& start = source_.levels[level].source;
    const auto rank = [&](const SourceLine& line) {
      return std::tuple(line.line == 0, line.file != start.file, line.line < start.line, line.line);
    };
    SourceLine best;
    for (const Point& mark : marks)
      if (const SourceLine line = seen_from(level, mark); rank(line) < rank(best)) best = line;
    return best;
  }

  void place_loop(std::uint32_t loop) {
    const std::vector<Test> tests = exit_tests(loop);
    std::vector<Point> marks(tests.begin(), tests.end());
    if (tests.empty())
      for_each_instruction(loop, [&](std::uint32_t index) { marks.push_back(points_[index]); });
    for (const std::uint32_t inner : inner_[loop])
      marks.push_back({places_[inner].level, places_[inner].source});
    LoopPlace& place = places_[loop];
    place.level = choose_level(loop, marks);
    place.source = earliest(place.level, marks);
    for (const std::uint32_t inner : inner_[loop])
      places_[inner].is_part_of_parent = is_same_loop(inner, loop);
  }

  // Copying the test at the end of a loop into each arm of its body can make one arm a cycle of its own. The
  // test of a true inner loop, even one on the same line, leads back into the outer loop.
  bool is_same_loop(std::uint32_t inner, std::uint32_t outer) const {
    const LoopPlace& place = places_[inner];
    if (place.source.line == 0 || place.level != places_[outer].level ||
        place.source != places_[outer].source)
      return false;
    return std::ranges::any_of(exit_tests(inner), [&](const Test& test) {
      return seen_from(place.level, test) == place.source && !holds(outer, test.exit);
    });
  }

  const FlowGraph& graph_;
  const LoopForest& forest_;
  const FunctionSource& source_;
  std::vector<Point> points_;  // of each instruction
  std::vector<LoopPlace> places_;
  std::vector<std::vector<std::uint32_t>> inner_;  // of each loop
};

}  // namespace

std::vector<LoopPlace> place_loops(const FlowGraph& graph, const LoopForest& forest,
                                   const FunctionSource& source) {
  if (forest.loops.empty()) return {};
  return LoopPlacer(graph, forest, source).place();
}

}  // namespace sonde::structure
