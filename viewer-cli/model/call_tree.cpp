#include "viewer-cli/model/call_tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_map>
#include <utility>

#include "common/interner.hpp"
#include "common/parallel.hpp"
#include "common/schema/generated_code.hpp"
#include "common/schema/placeholders.hpp"
#include "common/schema/run.hpp"
#include "prof-db/format/database.hpp"
#include "viewer-cli/model/mpi_names.hpp"
#include "viewer-cli/model/owners.hpp"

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

// Gives equal places one site. It runs for every context, so strings are looked at only on first sight.
class SiteFinder {
 public:
  SiteFinder(const database::Database& database, std::vector<Site>& sites)
      : database_(database),
        sites_(sites),
        by_function_(database.function_count()),
        paths_(database.file_count()),
        places_(database.contexts().size() / 4),
        has_declared_lines_(database.tables().table(schema::run::ProcessRow::table).rows > 0) {}

  // By context.
  std::vector<SiteId> find_all() {
    constexpr std::size_t lookahead = 24;
    const std::span<const Context> contexts = database_.contexts();
    const auto ahead = [&](std::size_t position, std::size_t distance) -> const Context& {
      return contexts[std::min(position + distance, contexts.size() - 1)];
    };
    std::vector<SiteId> found(contexts.size());
    for (std::size_t position = 1; position < contexts.size(); ++position) {
      // Nearly every look-up would miss the cache.
      if (const Context& far = ahead(position, lookahead); far.kind != ContextKind::function)
        places_.prefetch_slot(place_of(far));
      if (const Context& near = ahead(position, lookahead / 2); near.kind != ContextKind::function)
        places_.prefetch_item(place_of(near));
      if (!is_bare_address(contexts[position]))
        found[position] = find(contexts[position], kind_of(contexts[position]));
    }
    return found;
  }

 private:
  static Place place_of(const Context& context, Kind kind = Kind::root) {
    return {context.offset, context.file, context.module, context.line, kind};
  }

  SiteId find(const Context& context, Kind kind) {
    if (kind == Kind::entry) return add(context, kind);
    if (kind == Kind::function && index_of(context.function) < by_function_.size()) {
      SiteId& site = by_function_[index_of(context.function)];
      if (site == SiteId::root) site = find_function(context);
      return site;
    }
    const std::uint32_t place = places_.add(place_of(context, kind));
    if (place == by_place_.size()) by_place_.push_back(add(context, kind));
    return by_place_[place];
  }

  using NamedPlace = std::pair<std::string_view, Place>;
  struct Hash {
    std::size_t operator()(const NamedPlace& key) const {
      return std::hash<std::string_view>()(key.first) + key.second.hash();
    }
  };

  std::string_view name_of(const Context& context) const {
    const std::string_view module = database_.module(context.module);
    const std::string_view name = without_module(database_.name(context), module);
    const std::string_view standard = standard_mpi_name(name, module);
    return standard.empty() ? name : standard;
  }

  // A function has a record for each place where it is inlined, and for each clone. They have its file and
  // line in common. Without those, only the address tells two static functions of one name apart.
  Place identity_of(const Context& context, std::string_view name) {
    const std::string_view module = database_.module(context.module);
    if (name.starts_with("MPI_") && owner_of_module(module) == Owner::mpi)
      return {};  // in each language's binding
    Place place{0, context.file, context.module};
    if (name.empty() || path_of(context.file).empty()) {
      place.offset = context.offset;
    } else if (module.empty() || (has_declared_lines_ && !module.ends_with(".gpubin"))) {
      // hpcstruct and nvcc give an inlined function the first line that is left of it, which varies.
      place.line = context.line;
    }
    return place;
  }

  SiteId find_function(const Context& context) {
    const std::string_view name = name_of(context);
    SiteId& id = by_name_[{name, identity_of(context, name)}];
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
              .name = name_of(context),
              .file = path_of(context.file),
              .line = context.line,
              .module = database_.module(context.module),
              .offset = kind == Kind::entry ? 0 : context.offset,
              .source = context.file};
    if (site.file.empty()) site.line = 0;
    if (kind == Kind::function && !site.module.empty() && site.module != schema::generated_code_module)
      site.language = language_of(site.name, site.file);
    // A kernel whose binary was not kept is known by its demangled name alone.
    if (kind == Kind::function && site.module.empty() &&
        database_.name(database_.context(context.parent)) == schema::name_of(schema::Placeholder::gpu_kernel))
      site.language = Language::cpp;
    sites_.push_back(site);
    return id_at<SiteId>(sites_.size() - 1);
  }

  const database::Database& database_;
  std::vector<Site>& sites_;
  std::vector<SiteId> by_function_;
  std::vector<std::optional<std::string_view>> paths_;
  std::unordered_map<NamedPlace, SiteId, Hash> by_name_;
  Interner<Place> places_;
  std::vector<SiteId> by_place_;
  bool has_declared_lines_;  // as Sonde's own measurements have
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
  return language == Language::cpp && !name.empty() ? viewer::short_name(name) : full_name();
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
      assign_owners(tree.sites);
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
