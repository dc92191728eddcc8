#include "viewer-cli/model/call_tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <unordered_map>
#include <utility>

#include "common/parallel.hpp"
#include "prof-db/format/database.hpp"
#include "viewer-cli/text/names.hpp"

namespace sonde::viewer {
namespace {

using database::Context;
using database::ContextKind;

Kind kind_of(const Context& context) {
  switch (context.kind) {
    case ContextKind::function: return Kind::function;
    case ContextKind::loop: return Kind::loop;
    case ContextKind::line: return Kind::line;
    case ContextKind::instruction: return Kind::instruction;
    default: return Kind::entry;
  }
}

// An instruction inside its line or function, not a frame of unknown code.
bool is_bare_address(const Context& context) {
  return context.kind == ContextKind::instruction && context.relation == database::Relation::lexical;
}

struct Place {
  std::uint64_t offset = 0;
  database::FileId file{};
  database::ModuleId module{};
  std::uint32_t line = 0;
  Kind kind = Kind::root;

  bool operator==(const Place&) const = default;

  std::size_t hash() const {
    constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
    const std::uint64_t source = std::uint64_t{index_of(file)} << 32 | line;
    const std::uint64_t mixed = ((offset + index_of(module)) * odd + source) * odd;
    return (mixed ^ mixed >> 32) * odd >> 32;
  }
};

// Open addressing, since std::unordered_map took most of the time to open a large database.
class PlaceTable {
 public:
  explicit PlaceTable(std::size_t expected) : slots_(std::bit_ceil(expected + 1024)) {}

  const void* likely_slot(const Place& place) const { return &slots_[place.hash() & (slots_.size() - 1)]; }

  // The root for a new place, until the caller sets it.
  SiteId& operator[](const Place& place) {
    if (4 * count_ >= 3 * slots_.size()) grow();
    Slot& slot = slot_for(place);
    if (slot.site == SiteId::root) {
      ++count_;
      slot.place = place;
    }
    return slot.site;
  }

 private:
  struct Slot {
    Place place;
    SiteId site = SiteId::root;
  };

  Slot& slot_for(const Place& place) {
    for (std::size_t index = place.hash();; ++index) {
      Slot& slot = slots_[index & (slots_.size() - 1)];
      if (slot.site == SiteId::root || slot.place == place) return slot;
    }
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.site != SiteId::root) slot_for(slot.place) = slot;
    }
  }

  std::vector<Slot> slots_;
  std::size_t count_ = 0;
};

// Gives equal places one site. It runs for every context, so strings are looked at only on first sight.
class SiteFinder {
 public:
  SiteFinder(const database::Database& database, std::vector<Site>& sites)
      : database_(database),
        sites_(sites),
        by_function_(database.function_count()),
        paths_(database.file_count()),
        by_place_(database.contexts().size() / 3) {}

  // By context.
  std::vector<SiteId> find_all() {
    constexpr std::size_t lookahead = 24;
    const std::span<const Context> contexts = database_.contexts();
    std::vector<SiteId> found(contexts.size());
    for (std::size_t position = 1; position < contexts.size(); ++position) {
      // Nearly every look-up would miss the cache.
      const Context& coming = contexts[std::min(position + lookahead, contexts.size() - 1)];
      if (coming.kind != ContextKind::function)
        __builtin_prefetch(by_place_.likely_slot({coming.offset, coming.file, coming.module, coming.line}));
      if (!is_bare_address(contexts[position]))
        found[position] = find(contexts[position], kind_of(contexts[position]));
    }
    return found;
  }

 private:
  SiteId find(const Context& context, Kind kind) {
    if (kind == Kind::entry) return add(context, kind);
    if (kind == Kind::function && index_of(context.function) < by_function_.size()) {
      SiteId& site = by_function_[index_of(context.function)];
      if (site == SiteId::root) site = find_function(context);
      return site;
    }
    SiteId& site = by_place_[{context.offset, context.file, context.module, context.line, kind}];
    if (site == SiteId::root) site = add(context, kind);
    return site;
  }

  using NamedPlace = std::pair<std::string_view, Place>;
  struct Hash {
    std::size_t operator()(const NamedPlace& key) const {
      return std::hash<std::string_view>()(key.first) + key.second.hash();
    }
  };

  // A function has a record for each place where it is inlined, and for each clone.
  SiteId find_function(const Context& context) {
    const std::string_view name = without_module(database_.name(context));
    SiteId& id = by_name_[{name, {name.empty() ? context.offset : 0, context.file, context.module}}];
    if (id == SiteId::root) id = add(context, Kind::function);
    Site& site = sites_[index_of(id)];
    if (context.line != 0 && !site.file.empty() && (site.line == 0 || context.line < site.line))
      site.line = context.line;
    if (site.offset == 0) site.offset = context.offset;
    return id;
  }

  std::string_view path_of(database::FileId file) {
    if (index_of(file) >= paths_.size()) return {};
    std::optional<std::string_view>& path = paths_[index_of(file)];
    if (path) return *path;
    path = database_.file(file).path;
    // HPCToolkit calls an unknown file "[libc.so.6]".
    const std::string_view name = base_name(*path);
    if ((name.starts_with('[') && name.ends_with(']')) || name.starts_with("<unknown")) path.emplace();
    return *path;
  }

  SiteId add(const Context& context, Kind kind) {
    Site site{.kind = kind,
              .name = without_module(database_.name(context)),
              .file = path_of(context.file),
              .line = context.line,
              .module = database_.module(context.module),
              .offset = kind == Kind::entry ? 0 : context.offset,
              .source = context.file};
    if (site.file.empty()) site.line = 0;
    sites_.push_back(site);
    return id_at<SiteId>(sites_.size() - 1);
  }

  const database::Database& database_;
  std::vector<Site>& sites_;
  std::vector<SiteId> by_function_;
  std::vector<std::optional<std::string_view>> paths_;
  std::unordered_map<NamedPlace, SiteId, Hash> by_name_;
  PlaceTable by_place_;
};

void add_nodes(std::span<const Context> contexts, CallTree& tree) {
  tree.nodes.reserve(contexts.size());
  std::vector<Node> nodes(contexts.size());
  for (std::size_t position = 1; position < contexts.size(); ++position) {
    const Context& context = contexts[position];
    const Node parent = nodes[index_of(context.parent)];
    const Kind kind = kind_of(context);
    // Detail below a line is left to the line.
    const bool is_detail = is_bare_address(context) || (!is_frame(kind) && tree[parent].kind == Kind::line);
    nodes[position] = is_detail ? parent
                                : tree.add({.parent = parent,
                                            .context = id_at<database::ContextId>(position),
                                            .kind = kind,
                                            .inlined = context.relation == database::Relation::inlined_call});
  }
  tree.finish();
}

std::string address(const Site& site) { return fmt::format("{}+{:#x}", base_name(site.module), site.offset); }

}  // namespace

std::string_view kind_name(Kind kind) {
  constexpr std::array<std::string_view, 8> names{"root", "entry", "function", "instruction",
                                                  "loop", "line",  "module",   "file"};
  return names.at(index_of(kind));
}

std::string Site::full_name() const {
  if (!name.empty()) return std::string(name);
  switch (kind) {
    case Kind::root: return "all";
    case Kind::loop: return line != 0 || !module.empty() ? "loop at " + exact_location() : "loop";
    case Kind::line: return line != 0 ? location() : "<unknown line>";
    default: return module.empty() ? "<unknown function>" : address(*this);
  }
}

std::string Site::short_name() const {
  if (name.starts_with("<unknown procedure>") && offset != 0 && !module.empty()) return address(*this);
  return kind == Kind::function && !name.empty() ? viewer::short_name(name) : full_name();
}

std::string Site::location() const {
  if (line != 0) return fmt::format("{}:{}", base_name(file), line);
  return std::string(base_name(file.empty() ? module : file));
}

std::string Site::exact_location() const { return line != 0 || module.empty() ? location() : address(*this); }

std::vector<Node> CallTree::stack(Node node) const {
  std::vector<Node> frames;
  for (Node frame = nodes[node].frame; frame != root_node; frame = caller(frame)) frames.push_back(frame);
  std::ranges::reverse(frames);
  return frames;
}

Extent CallTree::whole() const {
  Extent extent;
  for_each_child(root_node, [&](Node child) { extent.added.push_back(child); });
  return extent;
}

Node CallTree::add(TreeNode node) {
  node.end = size() + 1;
  node.frame = is_frame(node.kind) ? size() : nodes[node.parent].frame;
  nodes.push_back(node);
  return size() - 1;
}

void CallTree::finish() {
  for (Node node = size() - 1; node > root_node; --node) {
    Node& end = nodes[nodes[node].parent].end;
    end = std::max(end, nodes[node].end);
  }
}

CallTree read_call_tree(const database::Database& database) {
  CallTree tree;
  tree.sites.reserve(database.contexts().size() / 3);
  std::vector<SiteId> sites;
  parallel_for(2, allowed_cores(), [&](std::size_t half, unsigned /*worker*/) {
    if (half == 0) {
      sites = SiteFinder(database, tree.sites).find_all();
    } else {
      add_nodes(database.contexts(), tree);
    }
  });
  for (TreeNode& node : tree.nodes) node.site = sites[index_of(node.context)];
  return tree;
}

CallTree pruned(const CallTree& tree, const Pruning& pruning) {
  CallTree result{.sites = tree.sites};
  result.nodes.reserve(tree.size());
  std::vector<Node> kept(tree.size());  // each node's nearest ancestor in the result, itself included
  for (Node node = 1; node < tree.size(); ++node) {
    TreeNode copy = tree[node];
    const std::size_t site = index_of(copy.site);
    const Node above = kept[copy.parent];
    bool keep = !is_frame(copy.kind) ? result[kept[copy.frame]].context == tree[copy.frame].context
                                     : copy.kind == Kind::entry || !pruning.hidden[site];
    if (above == root_node && !pruning.zoomed.empty()) keep = is_frame(copy.kind) && pruning.zoomed[site];
    copy.parent = above;
    kept[node] = keep ? result.add(copy) : above;
    if (kept[node] != root_node && is_frame(copy.kind) && pruning.folded[site]) node = copy.end - 1;
  }
  result.finish();
  return result;
}

std::vector<double> own_costs(const CallTree& tree, const std::vector<double>& inclusive) {
  std::vector<double> own(inclusive.size());
  for (Node node = tree.size() - 1; node > root_node; --node) {
    own[node] = without_residue(inclusive[node] - own[node], inclusive[node]);
    own[tree[node].parent] += inclusive[node];
  }
  own[root_node] = 0;
  return own;
}

double Costs::of(const Extent& extent) const {
  double added = 0, removed = 0;
  for (const Node node : extent.added) added += inclusive[node];
  for (const Node node : extent.removed) removed += inclusive[node];
  return without_residue(added - removed, added);
}

Costs costs_from(const CallTree& tree, std::vector<double> inclusive) {
  inclusive[root_node] = 0;
  tree.for_each_child(root_node, [&](Node child) { inclusive[root_node] += inclusive[child]; });
  std::vector<double> exclusive = own_costs(tree, inclusive);
  // In preorder, a node still holds only its own cost when that is passed up.
  for (Node node = 1; node < tree.size(); ++node) {
    const TreeNode& here = tree[node];
    if (is_frame(here.kind)) continue;
    exclusive[here.frame] += exclusive[node];
    if (here.kind == Kind::line && here.parent != here.frame) exclusive[here.parent] += exclusive[node];
  }
  return {std::move(inclusive), std::move(exclusive)};
}

}  // namespace sonde::viewer
