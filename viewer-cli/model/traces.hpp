#pragma once

// What each thread and GPU stream was doing at each moment. Times are seconds since the trace began.

#include <functional>
#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

class Traces {
 public:
  // Throws Error, saying how to record one, if the database has no trace.
  explicit Traces(const Analysis& analysis);

  const Analysis& analysis() const { return analysis_; }
  // The chosen threads that have a trace.
  const std::vector<const Thread*>& lanes() const { return lanes_; }
  double duration() const { return duration_; }

  // At the middle of each of `count` equal parts of the time from `from` to `to`; the root where nothing ran.
  std::vector<Node> probe(std::size_t lane, double from, double to, std::size_t count) const;
  // For each such part, something that began to run in it.
  std::vector<Node> beginnings(std::size_t lane, double from, double to, std::size_t count) const;
  // Each stretch between two points of a lane, in order.
  void for_each_stretch(std::size_t lane,
                        const std::function<void(double start, double end, Node)>& visit) const;

  // The frame that has `depth` frames above it, or the innermost if the stack is shorter.
  Node frame_at(Node node, int depth) const;
  int deepest() const { return deepest_; }
  // The shallowest depth that shows most of the variety that any depth has.
  int telling_depth() const;

 private:
  const Analysis& analysis_;
  std::vector<const Thread*> lanes_;
  double duration_ = 0;
  std::vector<int> depths_;  // by node
  int deepest_ = 0;
};

}  // namespace sonde::viewer
