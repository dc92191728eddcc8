#include "viewer-cli/model/interpreter.hpp"

#include <algorithm>
#include <numeric>

#include "common/schema/python.hpp"

namespace sonde::viewer {

bool needs_gil(const Analysis& analysis) {
  const auto is_free_threaded = [](const Process& process) {
    const std::string_view name = base_name(process.program);
    return name.starts_with("python3") && name.ends_with('t');
  };
  return std::ranges::any_of(analysis.tree().sites, is_python) &&
         std::ranges::none_of(analysis.run().processes, is_free_threaded);
}

std::vector<double> interpreted_costs(const Analysis& analysis) {
  const CallTree& tree = analysis.tree();
  std::vector<bool> interprets;
  interprets.reserve(tree.sites.size());
  for (const Site& site : tree.sites)
    interprets.push_back(is_python(site) || site.name == schema::python::garbage_collection);
  std::vector<double> costs = own_costs(tree, analysis.costs().inclusive);
  for (Node node = 0; node < tree.size(); ++node) {
    if (!interprets[index_of(tree[tree[node].frame].site)]) costs[node] = 0;
  }
  return costs;
}

double interpreted_share(const Analysis& analysis, const std::vector<Node>& tops) {
  const std::vector<double> costs = interpreted_costs(analysis);
  double interpreted = 0;
  for (const Node top : tops)
    interpreted += std::reduce(costs.begin() + top, costs.begin() + analysis.tree()[top].end);
  return std::min(share_of(interpreted, analysis.costs().of({tops})), 1.0);
}

}  // namespace sonde::viewer
