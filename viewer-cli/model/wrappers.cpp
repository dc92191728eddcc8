#include "viewer-cli/model/wrappers.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>

#include "viewer-cli/model/frames.hpp"

namespace sonde::viewer {
namespace {

constexpr std::size_t many_callers = 3;

constexpr SiteId nothing = SiteId::root, several = SiteId{UINT32_MAX};

// What some code was seen to do.
struct Deeds {
  SiteId call = nothing;  // of a library
  bool calls_mpi = false;
  bool works = false;  // in a loop, or in a library other than MPI and the language's own

  void add(const Deeds& other) {
    if (other.call != nothing) call = call == nothing || call == other.call ? other.call : several;
    calls_mpi |= other.calls_mpi;
    works |= other.works;
  }

  // A layer over MPI picks one of its calls, and may probe, allocate or read a clock on the way.
  bool only_passes_on() const { return (call != nothing && call != several) || (calls_mpi && !works); }
};

constexpr Deeds real_work{.call = several, .works = true};

Deeds call_of(SiteId id, const Site& site) {
  const bool is_service = site.owner == Owner::system || site.owner == Owner::language;
  return {id, is_mpi(site), !is_mpi(site) && !is_service};
}

enum class FrameRole : std::uint8_t { none, own, library };

FrameRole role_of(const Site& site) {
  if (is_label(site) || site.owner == Owner::nobody || site.name.ends_with("@plt")) return FrameRole::none;
  return is_own(site) ? FrameRole::own : FrameRole::library;
}

struct Function {
  Deeds deeds;
  std::array<SiteId, many_callers> callers{};  // the first few

  void add_caller(SiteId caller) {
    const auto slot =
        std::ranges::find_if(callers, [&](SiteId known) { return known == nothing || known == caller; });
    if (slot != callers.end()) *slot = caller;
  }
};

}  // namespace

std::vector<bool> find_wrappers(const CallTree& tree) {
  std::vector<FrameRole> roles(tree.sites.size());
  std::ranges::transform(tree.sites, roles.begin(), role_of);
  std::vector<Function> functions(tree.sites.size());
  std::vector<Deeds> deeds(tree.size());
  std::vector<bool> holds_own_code(tree.size());
  for (Node node = tree.size() - 1; node > root_node; --node) {
    const TreeNode& here = tree[node];
    const FrameRole role = is_frame(here.kind) ? roles[index_of(here.site)] : FrameRole::none;
    if (here.kind == Kind::loop) deeds[node] = real_work;
    if (role == FrameRole::library)
      deeds[node] = holds_own_code[node] ? real_work : call_of(here.site, tree.site(here.site));
    if (role == FrameRole::own) {
      Function& function = functions[index_of(here.site)];
      function.deeds.add(deeds[node]);
      // A stripped binary has one site for all its lines.
      const SiteId line = tree[here.parent].site, caller = tree[tree.caller(node)].site;
      if (roles[index_of(caller)] == FrameRole::own)
        function.add_caller(tree.site(line).line != 0 ? line : caller);
    }
    if (role == FrameRole::own || holds_own_code[node]) holds_own_code[here.parent] = true;
    deeds[here.parent].add(deeds[node]);
  }
  // The overloads of a function and the instances of a template share their callers.
  std::map<std::pair<std::string, std::string_view>, Function> namesakes;
  std::vector<const Function*> shared(functions.size());
  for (std::size_t index = 0; index < functions.size(); ++index) {
    if (!functions[index].deeds.only_passes_on()) continue;
    const Site& site = tree.sites[index];
    Function& all = namesakes[{site.short_name(), site.file.empty() ? site.module : site.file}];
    for (const SiteId caller : functions[index].callers) all.add_caller(caller);
    shared[index] = &all;
  }
  std::vector<bool> wrappers(functions.size());
  for (std::size_t index = 0; index < shared.size(); ++index)
    wrappers[index] = shared[index] != nullptr && shared[index]->callers.back() != nothing;
  return wrappers;
}

}  // namespace sonde::viewer
