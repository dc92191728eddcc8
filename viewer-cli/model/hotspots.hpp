#pragma once

// The few functions and loops that most of the cost goes to, for the summary and its findings.

#include <string>
#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

struct Hotspot {
  SiteId site = SiteId::root;
  Node example = root_node;  // where it costs most
  double cost = 0;
  Extent extent;
  // The function that a person would name it after: one that holds it, and no inlined code of a library's
  // headers. To tell inlined copies of a loop apart it is one further out, and `call` is its line.
  Node function = root_node;
  SiteId call = SiteId::root;

  // "forall.h:4", or "forall.h:4 from flux.c:20".
  std::string with_call(const CallTree& tree, std::string place) const {
    return call == SiteId::root ? std::move(place) : place + " from " + tree.site(call).location();
  }
};

// Each sample goes to its innermost function that is not inlined. Inside MPI it goes to the MPI call.
std::vector<Hotspot> hot_functions(const Analysis& analysis, std::size_t most);

// Each sample of computation goes to the innermost loop on its stack, in whichever function that is.
std::vector<Hotspot> hot_loops(const Analysis& analysis, std::size_t most);

// The same, but a function that the user could change keeps what it computes outside any loop of its own.
std::vector<Hotspot> hot_code(const Analysis& analysis, std::size_t most);

}  // namespace sonde::viewer
