#pragma once

// What each thread and GPU stream was doing at each moment, for drawing. Times are seconds since the run
// began.

#include <cstdint>
#include <functional>
#include <vector>

#include "viewer-cli/model/analysis.hpp"
#include "viewer-cli/model/spans.hpp"

namespace sonde::viewer {

class Traces {
 public:
  // A picture does without the threads whose time is set aside, which would fill it with one call.
  enum class Lanes : std::uint8_t { counted, all };
  // It reads the trace if there is one, and otherwise the timelines. Throws Error if there is neither.
  explicit Traces(const Analysis& analysis, Lanes lanes = Lanes::counted);

  const Analysis& analysis() const { return analysis_; }
  // The chosen threads that were sighted.
  const std::vector<const Thread*>& lanes() const { return lanes_; }
  double duration() const { return spans_.duration(); }

  // At the middle of each of `count` equal parts of the time from `from` to `to`; the root where nothing ran.
  std::vector<Node> probe(std::size_t lane, double from, double to, std::size_t count) const;
  // For each such part, something that began to run in it.
  std::vector<Node> beginnings(std::size_t lane, double from, double to, std::size_t count) const;
  // Each stretch of a lane that lies within `window`, in order. Where nothing ran, its node is the root.
  void for_each_stretch(std::size_t lane, Stretch window,
                        const std::function<void(double start, double end, Node)>& visit) const;

  // The frame that has `depth` frames above it, or the innermost if the stack is shorter.
  Node frame_at(Node node, int depth) const;
  int deepest() const { return deepest_; }
  // The shallowest depth that shows most of the variety that any depth has.
  int telling_depth() const;

 private:
  const Analysis& analysis_;
  TimeSpans spans_;
  std::vector<const Thread*> lanes_;
  std::vector<int> depths_;  // by node
  int deepest_ = 0;
};

}  // namespace sonde::viewer
