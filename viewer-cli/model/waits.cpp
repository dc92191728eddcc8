#include "viewer-cli/model/waits.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <utility>

namespace sonde::viewer {

std::string Wait::text(const CallTree& tree) const {
  if (callee == SiteId::root) return site.text(tree);
  // Python's functions are known by their modules, as in subprocess.run.
  const Site& call = tree.site(callee);
  const std::filesystem::path file(call.file);
  const std::string module =
      file.extension() == ".py" && file.stem() != "__init__" ? file.stem().string() + "." : "";
  return module + call.short_name() + (site.is_known(tree) ? " in " + site.text(tree) : "");
}

std::string_view describe(schema::TimePart part) {
  constexpr std::array<std::string_view, schema::time_part_count> texts{"on a CPU",
                                                                        "ready, with no core",
                                                                        "blocked on files",
                                                                        "blocked on sockets",
                                                                        "blocked on pipes",
                                                                        "blocked on locks or threads",
                                                                        "asleep",
                                                                        "waiting for a child",
                                                                        "blocked on something else"};
  return texts.at(index_of(part));
}

std::vector<Wait> Waits::longest(schema::TimePart part, const std::vector<double>& inclusive,
                                 std::size_t most) const {
  const CallTree& tree = analysis_.tree();
  const std::vector<double> own = own_costs(tree, inclusive);
  struct Tally {
    Wait wait;
    double largest = 0;
  };
  std::map<std::pair<CallSite, SiteId>, Tally> tallies;
  // The nodes above the current one, each with the tally that its own time goes to.
  std::vector<std::pair<Node, Tally*>> above;
  for (Node node = 1; node < tree.size(); ++node) {
    while (!above.empty() && tree[above.back().first].end <= node) above.pop_back();
    Tally* const outer = above.empty() ? nullptr : above.back().second;
    Tally* tally = outer;
    if (own[node] != 0 || (outer != nullptr && inclusive[node] != 0)) {
      const CallSite site = frames_.call_site(node);
      const bool by_function = part == schema::TimePart::ready &&
                               analysis_.activities()[node] == Activity::computing && site.is_known(tree);
      const SiteId callee = by_function ? SiteId::root : frames_.callee(node);
      tally = &tallies[{by_function ? CallSite{site.function} : site, callee}];
      tally->wait.seconds += own[node];
      if (own[node] > tally->largest) {
        tally->largest = own[node];
        tally->wait.site = site;
        tally->wait.callee = callee;
        tally->wait.example = frames_.own_line(node);
      }
    }
    if (tally == outer) continue;
    tally->wait.extent.added.push_back(node);
    if (outer != nullptr) outer->wait.extent.removed.push_back(node);
    above.emplace_back(node, tally);
  }

  std::vector<Wait> waits;
  for (auto& [key, tally] : tallies) {
    if (tally.wait.seconds > 0) waits.push_back(std::move(tally.wait));
  }
  std::ranges::stable_sort(waits, std::greater(), &Wait::seconds);
  waits.resize(std::min(waits.size(), most));
  return waits;
}

std::vector<CallSite> Waits::path_to(const Wait& wait) const {
  const CallTree& tree = analysis_.tree();
  std::vector<CallSite> path;
  for (Node node = wait.example; node != root_node && tree[tree[node].frame].kind != Kind::entry;
       node = frames_.own_line(tree[tree[node].frame].parent)) {
    path.push_back(frames_.call_site(node));
    // What lies above only starts the program.
    if (tree.site(path.back().function).name == "main") break;
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace sonde::viewer
