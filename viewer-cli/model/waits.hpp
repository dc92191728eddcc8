#pragma once

// The places in the program's own code at which threads were off the CPU.

#include <string>
#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

struct Wait {
  CallSite site;
  SiteId callee = SiteId::root;  // the library's function that it called, if any
  Node example = root_node;      // in the program's own code, on the costliest path to it
  double seconds = 0;
  Extent extent;

  // "fsync in checkpoint (io.c:12)".
  std::string text(const CallTree& tree) const;
};

// "blocked on files".
std::string_view describe(schema::TimePart part);

class Waits {
 public:
  explicit Waits(const Analysis& analysis) : analysis_(analysis), frames_(analysis.frames()) {}

  // The longest first. `inclusive` holds one part of wall time, by node. A thread loses its core anywhere, so
  // ready time goes by function, with the line that has most of it.
  std::vector<Wait> longest(schema::TimePart part, const std::vector<double>& inclusive,
                            std::size_t most) const;
  // The program's own frames that lead to it, from the outside in, each with the line of its call.
  std::vector<CallSite> path_to(const Wait& wait) const;

 private:
  const Analysis& analysis_;
  const Frames& frames_;
};

}  // namespace sonde::viewer
