// A database's tree in the terms of experiment.xml.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "prof-db/format/database.hpp"

namespace sonde::prof {

enum class Element : std::uint8_t {
  root,
  frame,         // PF
  call,          // C
  statement,     // S, the only one with a cost of its own
  loop,          // L
  inlined_site,  // the outer Pr, which has no name
  inlined,       // the inner Pr
  guard,         // a Pr that only changes the file
};

struct LegacyNode {
  Element element = Element::root;
  std::uint32_t parent = 0;
  std::uint32_t context = 0;  // which gives it its name, file and line
};

// In preorder, so that node n has the id n + 1.
struct LegacyTree {
  std::vector<LegacyNode> nodes;
  std::vector<std::uint32_t> statements;  // by context: where its own cost goes, or 0

  // `has_own_cost` is by context.
  LegacyTree(const database::Database& database, const std::vector<bool>& has_own_cost);
};

}  // namespace sonde::prof
