// The allocations behind the peak. These findings are about bytes, and save no time.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "viewer-cli/model/call_sites.hpp"
#include "viewer-cli/topics/kokkos/model.hpp"
#include "viewer-cli/topics/memory/topic.hpp"

namespace sonde::viewer {
namespace {

constexpr FindingKind memory_peak{.name = "memory_peak", .is_about_memory = true};

constexpr double least_peak = 1 << 20;
constexpr double least_share = 0.05;  // of the peak, to be named
constexpr std::size_t most_named = 3;

struct Holder {
  std::string name;
  double bytes = 0;
  CallSite site;
};

// `holders` has the largest first.
Finding peak_finding(const CallTree& tree, std::string_view what, std::uint32_t rank, double peak,
                     const std::vector<Holder>& holders) {
  const Holder& largest = holders.front();
  std::string detail = fmt::format("The peak is {}, on rank {}.", quantity(peak, Unit::bytes), rank);
  for (std::size_t index = 1; index < std::min(holders.size(), most_named); ++index) {
    const double share = share_of(holders[index].bytes, peak);
    if (share >= least_share)
      detail += fmt::format(" Another {} is {}.", percent(share), holders[index].name);
  }
  return {.kind = memory_peak,
          .headline = fmt::format("{} of the peak of {} is {}", percent(share_of(largest.bytes, peak)), what,
                                  largest.name),
          .detail = detail,
          .site = largest.site.best(tree),
          .function = largest.site.function,
          .ranks = {rank},
          .bytes = largest.bytes};
}

}  // namespace

void find_heap_peak(const Evidence& evidence, std::vector<Finding>& findings) {
  const Analysis& analysis = evidence.analysis;
  constexpr std::array<std::string_view, 1> at_peak{schema::memory::bytes_at_peak.name};
  const std::optional<std::size_t> metric = analysis.experiment().metric_named(at_peak[0]);
  if (!metric) return;
  // Each process has its own peak, and the highest is the one to lower.
  std::vector<double> peaks(analysis.run().processes.size());
  const std::vector<double> by_thread = analysis.by_thread(analysis.tree().whole(), *metric);
  for (std::size_t index = 0; index < by_thread.size(); ++index) {
    if (const auto process = analysis.threads()[index]->process) peaks[*process] += by_thread[index];
  }
  const auto highest = std::ranges::max_element(peaks);
  if (highest == peaks.end() || *highest < least_peak) return;
  const std::size_t process = highest - peaks.begin();
  const Analysis fullest(analysis.shared_experiment(), {.threads = analysis.settings().threads,
                                                        .processes = NumberSet(std::to_string(process))});
  std::vector<Holder> holders;
  for (const SiteCosts& costs : costs_by_call_site(fullest, at_peak)) {
    const std::string caller =
        costs.caller.function != SiteId::root ? " for " + costs.caller.function_name(fullest.tree()) : "";
    const Site& callee = fullest.tree().site(costs.callee);
    const std::string library = is_mpi(callee) ? " by " + callee.short_name() : "";
    holders.push_back({fmt::format("allocated{} in {}{}", library, costs.site.text(fullest.tree()), caller),
                       costs.values[0], costs.site});
  }
  if (holders.empty()) return;
  std::ranges::stable_sort(holders, std::greater(), &Holder::bytes);
  findings.push_back(
      peak_finding(fullest.tree(), "the heap", analysis.run().processes[process].rank, *highest, holders));
}

void find_kokkos_peaks(const Evidence& evidence, std::vector<Finding>& findings) {
  const Analysis& analysis = evidence.analysis;
  if (!has_kokkos(analysis.experiment())) return;
  const KokkosProfile kokkos = read_kokkos(analysis);
  for (const KokkosSpace& space : kokkos.spaces) {
    std::vector<Holder> holders;
    for (const KokkosLabel& label : kokkos.labels) {
      if (label.space == space.name && holders.size() < most_named)
        holders.push_back({fmt::format("\"{}\" from {}", label.label, label.site.text(analysis.tree())),
                           label.at_peak, label.site});
    }
    if (space.high_water < least_peak || holders.empty()) continue;
    findings.push_back(peak_finding(analysis.tree(), fmt::format("Kokkos's {} space", space.name), space.rank,
                                    space.high_water, holders));
  }
}

}  // namespace sonde::viewer
