#include "viewer-cli/topics/kokkos/model.hpp"

#include <algorithm>
#include <map>

#include "common/error.hpp"
#include "common/schema/kokkos.hpp"
#include "viewer-cli/model/source_table.hpp"

namespace sonde::viewer {
namespace {

using schema::kokkos::CopyRow;
using schema::kokkos::EventRow;
using schema::kokkos::KernelRow;
using schema::kokkos::LabelRow;
using schema::kokkos::UsageRow;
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
  const CallTree& tree = analysis.tree();
  std::map<TextPair, KokkosKernel> kernels;
  for_each_row<KernelRow>(analysis, [&](const auto& row) {
    const KokkosKernel first{row.kind, row.label, tree[tree[row.node].frame].site};
    KokkosKernel& kernel = kernels.try_emplace({row.label, row.kind}, first).first->second;
    kernel.launches += row.launches;
    kernel.seconds += row.ns * seconds_per_ns;
  });
  return largest_first(kernels, &KokkosKernel::seconds);
}

std::vector<KokkosCopy> read_copies(const Analysis& analysis) {
  std::map<std::array<std::string_view, 4>, KokkosCopy> copies;
  for_each_row<CopyRow>(analysis, [&](const auto& row) {
    const std::array ends{row.from_space, row.from_label, row.to_space, row.to_label};
    KokkosCopy& copy =
        copies.try_emplace(ends, KokkosCopy{ends, analysis.frames().call_site(row.node)}).first->second;
    copy.copies += row.copies;
    copy.seconds += row.ns * seconds_per_ns;
    copy.bytes += row.bytes;
  });
  return largest_first(copies, &KokkosCopy::bytes);
}

// `fullest` gets the process that each space is shown for.
std::vector<KokkosSpace> read_spaces(const Analysis& analysis,
                                     std::map<std::string_view, ProcessId>& fullest) {
  std::map<std::string_view, KokkosSpace> spaces;
  for_each_row<UsageRow>(analysis, [&](const auto& row) {
    const auto [space, is_new] = spaces.try_emplace(row.space);
    if (!is_new && row.highest <= space->second.high_water) return;
    space->second = {row.space, row.thread->rank, row.highest};
    fullest[row.space] = row.thread->process;
  });
  for_each_row<UsageRow>(analysis, [&](const auto& row) {
    if (fullest[row.space] == row.thread->process)
      spaces[row.space].usage.push_back({row.ns * seconds_per_ns, row.highest, row.last});
  });
  for (auto& [key, space] : spaces) std::ranges::sort(space.usage, {}, &UsagePoint::seconds);
  return largest_first(spaces, &KokkosSpace::high_water);
}

std::vector<KokkosLabel> read_labels(const Analysis& analysis,
                                     std::map<std::string_view, ProcessId>& fullest) {
  std::map<TextPair, KokkosLabel> labels;
  for_each_row<LabelRow>(analysis, [&](const auto& row) {
    const KokkosLabel first{row.space, row.label, analysis.frames().call_site(row.node)};
    KokkosLabel& label = labels.try_emplace({row.space, row.label}, first).first->second;
    label.allocations += row.allocations;
    label.bytes += row.bytes;
    label.live += row.live;
    label.high_water = std::max(label.high_water, row.high_water);
    if (fullest[row.space] == row.thread->process) label.at_peak += row.at_peak;
  });
  return largest_first(labels,
                       [](const KokkosLabel& label) { return std::pair(label.at_peak, label.high_water); });
}

}  // namespace

bool has_kokkos(const Experiment& experiment) {
  return has_rows<KernelRow>(experiment) || has_rows<EventRow>(experiment);
}

void require_kokkos(const Experiment& experiment) {
  if (!has_kokkos(experiment))
    throw Error(
        "no Kokkos events were recorded; that takes -e KOKKOS, and a Kokkos built with Kokkos_ENABLE_LIBDL");
}

KokkosProfile read_kokkos(const Analysis& analysis) {
  require_kokkos(analysis.experiment());
  std::map<std::string_view, ProcessId> fullest;
  KokkosProfile profile{.kernels = read_kernels(analysis),
                        .copies = read_copies(analysis),
                        .spaces = read_spaces(analysis, fullest)};
  profile.labels = read_labels(analysis, fullest);
  return profile;
}

}  // namespace sonde::viewer
