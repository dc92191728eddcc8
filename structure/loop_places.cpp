// Which loop of the source is this cycle of machine code? The line of its header does not say: that often
// lies in an inlined iterator, or in the middle of the body. The tests that leave the loop do, since they
// come from the `for` or `while` itself or from a `break` below it.
//
// So the search descends the tree of inlined calls until a level holds an exit test, and takes the smallest
// line of the tests. It stops early where the tests lie in a callee (`it != end`) but the body does not.
//
// GCC gives no line to the tests of the loops that it makes for vectors and for `omp for`, so they seem to
// belong to some statement of the body. There the loop's own line is found around it: on the branch that
// skips the loop, and again on the code that finishes it.
#include "structure/loop_places.hpp"

#include <optional>
#include <set>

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
      points_.push_back({span->level, span->source});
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
  struct Point {
    std::uint32_t level = 0;
    SourceLine source;
  };

  struct Test : Point {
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

  void find_exits(std::uint32_t loop) {
    std::vector<std::uint32_t>& exits = exits_.emplace_back();
    std::vector<Test>& tests = tests_.emplace_back();
    for (const std::uint32_t block : forest_.loops[loop].blocks) {
      const auto [first, end] = graph_.blocks[block];
      if (first == end || graph_.instructions[end - 1].flow == Flow::call) continue;
      // Clang gives no line to a branch that it has merged from several.
      std::uint32_t instruction = end - 1;
      while (instruction > first && points_[instruction].source.line == 0) --instruction;
      for (const std::uint32_t next : graph_.successors[block]) {
        if (holds(loop, next)) continue;
        exits.push_back(block);
        if (points_[instruction].source.line != 0) tests.push_back({points_[instruction], next});
        break;
      }
    }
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
  SourceLine earliest(std::uint32_t level, std::span<const Point> marks) const {
    const SourceLine& start = source_.levels[level].source;
    const auto rank = [&](const SourceLine& line) {
      return std::tuple(line.line == 0, line.file != start.file, line.line < start.line, line.line);
    };
    SourceLine best;
    for (const Point& mark : marks)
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
        const bool is_beyond = (forwards && next == boundary) || (parent != no_loop && !holds(parent, next));
        if (!is_beyond && !holds(loop, next) && found.size() < most_blocks &&
            std::ranges::count(found, next) == 0)
          found.push_back(next);
      }
    };
    for (const std::uint32_t block : forest_.loops[loop].blocks) extend(block);
    for (std::size_t done = 0; done < found.size();) extend(found[done++]);
    return found;
  }

  // An instruction's line in the source that holds a loop. 0 if it is in another file, or before `floor`.
  std::uint32_t line_of(const Point& point, const LoopPlace& place, std::uint32_t floor) const {
    const SourceLine seen = seen_from(place.level, point);
    return seen.file == place.source.file && seen.line >= floor ? seen.line : 0;
  }

  // A loop cannot open above its function, nor on or above the test of a loop around it.
  std::uint32_t lowest_opening(std::uint32_t loop, const LoopPlace& place) const {
    const SourceLine& start = source_.levels[place.level].source;
    std::uint32_t floor = start.file == place.source.file ? start.line : 0;
    for (std::uint32_t outer = forest_.loops[loop].parent; outer != no_loop;
         outer = forest_.loops[outer].parent)
      for (const Test& test : tests_[outer])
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
        guards.insert(line_of(points_[end - 1], place, floor));
    }
    return guards;
  }

  // Whether a row of the line table begins at the branch that ends the block, or at its comparison.
  bool test_has_own_line(std::uint32_t block) const {
    const auto [first, end] = graph_.blocks[block];
    const SourceSpan* span = find_range(source_.spans, graph_.instructions[end - 1].begin);
    return span != nullptr && span->begin >= graph_.instructions[end - std::min(2U, end - first)].begin;
  }

  // A guard that is the same in every round of the outer loop may stand in front of that. So may any `if`, so
  // this is only for a loop whose tests have no line, and the guard's line must return after the loop, on the
  // plain code that sets the counter for the remainder.
  bool has_hoisted_guard_on(std::uint32_t line, std::uint32_t loop, const LoopPlace& place,
                            std::uint32_t floor) const {
    const std::uint32_t parent = forest_.loops[loop].parent;
    const auto has_line = [&](std::uint32_t exit) { return test_has_own_line(exit); };
    if (line == 0 || parent == no_loop || std::ranges::any_of(exits_[loop], has_line)) return false;
    if (!guards_of(parent, place, floor).contains(line)) return false;
    return std::ranges::any_of(surroundings(loop, graph_.successors, true), [&](std::uint32_t block) {
      const auto [first, end] = graph_.blocks[block];
      return first < end && graph_.successors[block].size() == 1 &&
             line_of(points_[end - 1], place, floor) == line;
    });
  }

  // Corrects the line of the exit tests, if they have none of their own or stand at the end of the body.
  std::uint32_t opening_line(std::uint32_t loop, const LoopPlace& place) const {
    const std::uint32_t floor = lowest_opening(loop, place);
    std::vector<std::uint32_t> body;
    for_each_instruction(loop, [&](std::uint32_t index) {
      // Spills carry the function's own line, wherever they are.
      const std::uint32_t line = line_of(points_[index], place, floor);
      if (line != 0 && line != source_.levels[place.level].source.line) body.push_back(line);
    });
    if (body.empty()) return place.source.line;
    std::ranges::sort(body);

    const std::set<std::uint32_t> guards = guards_of(loop, place, floor);
    std::uint32_t line = place.source.line;
    if (guards.contains(line) && body.back() > line) return line;
    if (!guards.contains(line) && body[body.size() / 4] < line) line = body.front();
    if (has_hoisted_guard_on(line - 1, loop, place, floor)) return line - 1;
    std::uint32_t opening = 0;
    for (const std::uint32_t block : surroundings(loop, graph_.successors, true))
      for (std::uint32_t index = graph_.blocks[block].first; index < graph_.blocks[block].end; ++index)
        if (const std::uint32_t after = line_of(points_[index], place, floor);
            after < line && guards.contains(after))
          opening = std::max(opening, after);
    return opening != 0 ? opening : line;
  }

  void place_loop(std::uint32_t loop) {
    std::vector<Point> marks(tests_[loop].begin(), tests_[loop].end());
    if (marks.empty())
      for_each_instruction(loop, [&](std::uint32_t index) { marks.push_back(points_[index]); });
    const std::size_t own_marks = marks.size();
    for (const std::uint32_t inner : inner_[loop])
      marks.push_back({places_[inner].level, places_[inner].source});
    LoopPlace& place = places_[loop];
    place.level = choose_level(loop, marks);
    tested_at_[loop] = earliest(place.level, std::span(marks).first(own_marks));
    place.source = tested_at_[loop];
    if (place.source.line != 0) place.source.line = opening_line(loop, place);
    marks.erase(marks.begin(), marks.begin() + static_cast<std::ptrdiff_t>(own_marks));
    marks.push_back({place.level, place.source});
    place.source = earliest(place.level, marks);
    for (const std::uint32_t inner : inner_[loop])
      places_[inner].is_part_of_parent = is_same_loop(inner, loop);
  }

  bool end_in_same_comparison(std::uint32_t block, std::uint32_t other_block) const {
    const Block &one = graph_.blocks[block], &other = graph_.blocks[other_block];
    return one.end - one.first >= 2 && other.end - other.first >= 2 &&
           graph_.are_alike(one.end - 2, other.end - 2);
  }

  bool are_arms_of_one_branch(std::uint32_t block, std::uint32_t other) const {
    return predecessors_[block].size() == 1 && predecessors_[block] == predecessors_[other];
  }

  // Whether two blocks end in the same comparison and share a step before it, as in `++i < n`. The step may
  // also lie in a block of which they are the two arms.
  bool are_copies(std::uint32_t block, std::uint32_t other_block) const {
    if (!end_in_same_comparison(block, other_block)) return false;
    if (are_arms_of_one_branch(block, other_block)) return true;
    constexpr std::uint32_t reach = 8;
    const Block &one = graph_.blocks[block], &other = graph_.blocks[other_block];
    for (std::uint32_t back = 3; back <= std::min(reach, one.end - one.first); ++back)
      for (std::uint32_t other_back = 3; other_back <= std::min(reach, other.end - other.first); ++other_back)
        if (graph_.are_alike(one.end - back, other.end - other_back)) return true;
    return false;
  }

  // Whether every way round the loop passes one of the blocks in `seen`.
  bool cut_every_cycle(std::set<std::uint32_t> seen, std::uint32_t loop) const {
    const std::uint32_t header = forest_.loops[loop].header;
    if (seen.contains(header)) return true;
    for (std::vector<std::uint32_t> pending{header}; !pending.empty();) {
      const std::uint32_t from = pending.back();
      pending.pop_back();
      for (const std::uint32_t next : graph_.successors[from]) {
        if (next == header) return false;
        if (holds(loop, next) && seen.insert(next).second) pending.push_back(next);
      }
    }
    return true;
  }

  // Whether the inner cycle goes round through a copy of the branch with which the outer loop begins.
  bool repeats_header_of(std::uint32_t inner, std::uint32_t outer) const {
    const std::uint32_t header = forest_.loops[outer].header;
    return std::ranges::any_of(forest_.loops[inner].blocks, [&](std::uint32_t block) {
      return graph_.successors[block] == graph_.successors[header] && end_in_same_comparison(block, header);
    });
  }

  // This needs no lines, so it serves stripped code too.
  bool repeats_test_of(std::uint32_t inner, std::uint32_t outer) const {
    constexpr std::size_t most_exits = 32;
    const std::vector<std::uint32_t>& exits = exits_[outer];
    if (exits.size() > most_exits) return false;
    std::set<std::uint32_t> copies;
    for (const std::uint32_t copy : exits) {
      const auto is_original = [&](std::uint32_t block) {
        if (holds(inner, block)) return false;
        // Copies of a test may have been given different registers, and then it takes two other signs.
        return are_copies(copy, block) ||
               (are_arms_of_one_branch(copy, block) && repeats_header_of(inner, outer));
      };
      if (holds(inner, copy) && std::ranges::any_of(exits, is_original)) copies.insert(copy);
    }
    return !copies.empty() && cut_every_cycle(std::move(copies), inner);
  }

  bool is_same_loop(std::uint32_t inner, std::uint32_t outer) const {
    const std::uint32_t level = places_[outer].level;
    const SourceLine& test_line = tested_at_[outer];
    // With one header, only the source tells an inner loop from a `continue` before the outer loop's test.
    if (forest_.loops[inner].header == forest_.loops[outer].header)
      return seen_from(level, {places_[inner].level, tested_at_[inner]}).line <= test_line.line;

    // Copying the test at the end of a loop into each arm of its body can make one arm a cycle of its own.
    // The test of a true inner loop, even one on the same line, leads back into the outer loop.
    if (repeats_test_of(inner, outer)) return true;
    if (test_line.line == 0 || places_[inner].level != level || tested_at_[inner] != test_line) return false;
    return std::ranges::any_of(tests_[inner], [&](const Test& test) {
      return seen_from(level, test) == test_line && !holds(outer, test.exit);
    });
  }

  const FlowGraph& graph_;
  const LoopForest& forest_;
  const FunctionSource& source_;
  std::vector<Point> points_;  // of each instruction
  Successors predecessors_;
  // The rest have an element for each loop.
  std::vector<std::vector<std::uint32_t>> exits_;  // the blocks that can leave it
  std::vector<std::vector<Test>> tests_;           // those of them that have a line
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
