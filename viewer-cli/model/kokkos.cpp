#include "viewer-cli/model/kokkos.hpp"

#include <algorithm>
#include <map>

#include "common/error.hpp"

namespace sonde::viewer {
namespace {

using Row = SourceTable::Row;
using ProcessId = std::optional<std::uint32_t>;
using TextPair = std::pair<std::string_view, std::string_view>;

template <class Key, class Item, class Size>
std::vector<Item> largest_first(std::map<Key, Item>& items, Size size) {
  std::vector<Item> list;
  list.reserve(items.size());
  for (auto& [key, item] : items) list.push_back(std::move(item));
  std::ranges::stable_sort(list, std::greater(), size);
  return list;
}

std::vector<KokkosKernel> read_kernels(const Analysis& analysis) {
  const SourceTable table(analysis, "kokkos_kernels");
  const auto kind = table.texts("kind"), label = table.texts("label");
  const auto launches = table.counts("launches"), ns = table.counts("ns");
  const CallTree& tree = analysis.tree();
  std::map<TextPair, KokkosKernel> kernels;
  for (const Row& row : table.rows()) {
    const KokkosKernel first{kind[row], label[row], tree[tree[row.node].frame].site};
    KokkosKernel& kernel = kernels.try_emplace({label[row], kind[row]}, first).first->second;
    kernel.launches += launches[row];
    kernel.seconds += ns[row] * seconds_per_ns;
  }
  return largest_first(kernels, &KokkosKernel::seconds);
}

std::vector<KokkosCopy> read_copies(const Analysis& analysis, const CallSites& places) {
  const SourceTable table(analysis, "kokkos_copies");
  const auto from_space = table.texts("from_space"), from_label = table.texts("from_label"),
             to_space = table.texts("to_space"), to_label = table.texts("to_label");
  const auto count = table.counts("copies"), ns = table.counts("ns"), bytes = table.counts("bytes");
  std::map<std::array<std::string_view, 4>, KokkosCopy> copies;
  for (const Row& row : table.rows()) {
    const std::array ends{from_space[row], from_label[row], to_space[row], to_label[row]};
    KokkosCopy& copy = copies.try_emplace(ends, KokkosCopy{ends, places[row.node]}).first->second;
    copy.copies += count[row];
    copy.seconds += ns[row] * seconds_per_ns;
    copy.bytes += bytes[row];
  }
  return largest_first(copies, &KokkosCopy::bytes);
}

// `fullest` gets the process that each space is shown for.
std::vector<KokkosSpace> read_spaces(const Analysis& analysis,
                                     std::map<std::string_view, ProcessId>& fullest) {
  const SourceTable table(analysis, "kokkos_usage");
  const auto name = table.texts("space");
  const auto ns = table.counts("ns"), highest = table.counts("highest"), last = table.counts("last");
  std::map<std::string_view, KokkosSpace> spaces;
  for (const Row& row : table.rows()) {
    const auto [space, is_new] = spaces.try_emplace(name[row]);
    if (!is_new && highest[row] <= space->second.high_water) continue;
    space->second = {name[row], row.thread->rank, highest[row]};
    fullest[name[row]] = row.thread->process;
  }
  for (const Row& row : table.rows()) {
    if (fullest[name[row]] == row.thread->process)
      spaces[name[row]].usage.push_back({ns[row] * seconds_per_ns, highest[row], last[row]});
  }
  for (auto& [key, space] : spaces) std::ranges::sort(space.usage, {}, &UsagePoint::seconds);
  return largest_first(spaces, &KokkosSpace::high_water);
}

std::vector<KokkosLabel> read_labels(const Analysis& analysis, const CallSites& places,
                                     std::map<std::string_view, ProcessId>& fullest) {
  const SourceTable table(analysis, "kokkos_labels");
  const auto space = table.texts("space"), name = table.texts("label");
  const auto allocations = table.counts("allocations"), bytes = table.counts("bytes"),
             live = table.counts("live"), high_water = table.counts("high_water"),
             at_peak = table.counts("at_peak");
  std::map<TextPair, KokkosLabel> labels;
  for (const Row& row : table.rows()) {
    const KokkosLabel first{space[row], name[row], places[row.node]};
    KokkosLabel& label = labels.try_emplace({space[row], name[row]}, first).first->second;
    label.allocations += allocations[row];
    label.bytes += bytes[row];
    label.live += live[row];
    label.high_water = std::max(label.high_water, high_water[row]);
    if (fullest[space[row]] == row.thread->process) label.at_peak += at_peak[row];
  }
  return largest_first(labels,
                       [](const KokkosLabel& label) { return std::pair(label.at_peak, label.high_water); });
}

}  // namespace

bool has_kokkos(const Experiment& experiment) {
  return has_rows(experiment, "kokkos_kernels") || has_rows(experiment, "kokkos_events");
}

void require_kokkos(const Experiment& experiment) {
  if (!has_kokkos(experiment))
    throw Error(
        "no Kokkos events were recorded; that takes -e KOKKOS, and a Kokkos built with Kokkos_ENABLE_LIBDL");
}

KokkosProfile read_kokkos(const Analysis& analysis) {
  require_kokkos(analysis.experiment());
  const CallSites places(analysis.tree());
  std::map<std::string_view, ProcessId> fullest;
  KokkosProfile profile{.kernels = read_kernels(analysis),
                        .copies = read_copies(analysis, places),
                        .spaces = read_spaces(analysis, fullest)};
  profile.labels = read_labels(analysis, places, fullest);
  return profile;
}

}  // namespace sonde::viewer
