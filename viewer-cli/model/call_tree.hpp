#pragma once

// The calling context tree as the views see it: an array in preorder whose nodes name shared sites.
// A frame is an entry, a function or a bare address. Loops and lines lie inside their frame, and the only
// children of a line are the frames that it calls.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/id.hpp"
#include "prof-db/format/model.hpp"
#include "viewer-cli/text/names.hpp"

namespace sonde::database {
class Database;
}

namespace sonde::viewer {

using Node = std::uint32_t;
constexpr Node root_node = 0;

enum class SiteId : std::uint32_t { root = 0 };

// The last two are only rows of the flat view.
enum class Kind : std::uint8_t { root, entry, function, instruction, loop, line, module, file };

constexpr bool is_frame(Kind kind) { return kind < Kind::loop; }
constexpr bool is_group(Kind kind) { return kind == Kind::module || kind == Kind::file; }
std::string_view kind_name(Kind kind);

// Whose code a frame is. See owners.hpp.
enum class Owner : std::uint8_t {
  nobody,     // a placeholder, an entry, or no frame
  user,       // with the regions that the program names
  package,    // an installed Python package
  library,    // any other that the user has only installed or included
  framework,  // it allocates, launches and sends on a program's behalf, always from the same lines
  language,   // a language's own library, or an allocator
  system,     // the C library, the loader and the kernel
  mpi,
  openmp,
  gpu_runtime,
};

// A place in the program, whatever path leads to it. Its strings lie in the database.
struct Site {
  Kind kind = Kind::root;
  std::string_view name;
  std::string_view file;  // empty if unknown
  std::uint32_t line = 0;
  std::string_view module;
  std::uint64_t offset = 0;
  database::FileId source = database::FileId::none;
  Language language = Language::other;
  Owner owner = Owner::nobody;
  bool spins = false;  // a loop whose instructions only wait for another thread

  // "solve(int)", "loop at solver.c:12", "libm.so.6+0x1f30".
  std::string full_name() const;
  std::string short_name() const;
  // "solver.c:12", or the module where there is no source.
  std::string location() const;
  // The same, but with the offset in the module.
  std::string exact_location() const;
};

struct TreeNode {
  Node parent = root_node;
  Node end = 0;            // its descendants lie before this
  Node frame = root_node;  // itself, or the frame that holds it
  SiteId site = SiteId::root;
  database::ContextId context = database::ContextId::root;
  Kind kind = Kind::root;
  bool inlined = false;
};

// A part of the tree, whose cost is the inclusive cost of `added` less that of `removed`.
struct Extent {
  std::vector<Node> added;
  std::vector<Node> removed;
};

struct CallTree {
  std::vector<Site> sites{Site{}};
  std::vector<TreeNode> nodes{TreeNode{}};

  Node size() const { return static_cast<Node>(nodes.size()); }
  const TreeNode& operator[](Node node) const { return nodes[node]; }
  const Site& site(SiteId id) const { return sites[index_of(id)]; }
  const Site& site_at(Node node) const { return site(nodes[node].site); }
  Node caller(Node frame) const { return nodes[nodes[frame].parent].frame; }

  template <class Visit>
  void for_each_child(Node parent, Visit visit) const {
    for (Node child = parent + 1; child < nodes[parent].end; child = nodes[child].end) visit(child);
  }

  // The frames from the entry down to the one that holds `node`.
  std::vector<Node> stack(Node node) const;
  Extent whole() const;

  // Nodes are added in preorder. `finish` then works out their ends.
  Node add(TreeNode node);
  void finish();
};

CallTree read_call_tree(const database::Database& database);

// One flag for each site. A hidden frame gives its cost and its callees to its caller, a folded one takes the
// cost of its callees, and if any frame is zoomed on, all that runs outside such frames goes.
struct Pruning {
  std::vector<bool> hidden;
  std::vector<bool> folded;
  std::vector<bool> zoomed;  // may be empty
};
CallTree pruned(const CallTree& tree, const Pruning& pruning);

// One metric at every node. A frame's exclusive cost takes in its loops and lines but no callee, inlined or
// not. A loop's leaves out its inner loops too.
struct Costs {
  std::vector<double> inclusive;
  std::vector<double> exclusive;

  double total() const { return inclusive[root_node]; }
  double of(const Extent& extent) const;
};
Costs costs_from(const CallTree& tree, std::vector<double> inclusive);

// What was charged to each node itself.
std::vector<double> own_costs(const CallTree& tree, const std::vector<double>& inclusive);

// A difference of sums, or 0 if it is only their rounding error.
inline double without_residue(double difference, double size) {
  return difference * difference <= 1e-22 * size * size ? 0 : difference;
}

}  // namespace sonde::viewer
