#include "viewer-cli/model/cores.hpp"

#include <set>
#include <unordered_map>

#include "common/schema/system.hpp"
#include "common/text.hpp"
#include "viewer-cli/model/rank_sample.hpp"
#include "viewer-cli/model/source_table.hpp"

namespace sonde::viewer {
namespace {

using schema::system::CoresRow;

// "0-3,8".
Numbers parse_cores(std::string_view text) {
  constexpr std::uint64_t most_cores = 8192;
  Numbers cores;
  for (const std::string& range : split(text, ',')) {
    const std::vector<std::string> ends = split(range, '-');
    if (ends.empty()) continue;
    const auto first = parse_unsigned(ends.front()), last = parse_unsigned(ends.back());
    if (!first || !last || *last >= most_cores || (!cores.empty() && *first <= cores.back())) return {};
    for (std::uint64_t core = *first; core <= *last; ++core) cores.push_back(core);
  }
  return cores;
}

}  // namespace

const Numbers* Cores::list(std::string_view text) {
  const auto [known, is_new] = lists_.try_emplace(text);
  if (is_new) known->second = parse_cores(text);
  return &known->second;
}

Cores::Cores(const Analysis& analysis) : analysis_(analysis) {
  std::unordered_map<const Thread*, std::pair<double, ThreadCores>> latest;
  for_each_row<CoresRow>(analysis, [&](const auto& row) {
    auto& [cpu_ns, cores] = latest[row.thread];
    if (row.cpu_ns < cpu_ns) return;
    cpu_ns = row.cpu_ns;
    cores = {list(row.bound), list(row.usable), row.quota > 0 ? row.quota / 1000 : unlimited_cores};
  });
  // A short thread has no row.
  for (const Thread* thread : analysis.threads()) {
    const auto found = latest.find(thread);
    const std::string_view at_start =
        thread->process ? analysis.run().processes[*thread->process].binding : "";
    by_thread_.push_back(found != latest.end() ? found->second.second
                                               : ThreadCores{list(at_start), list("")});
  }
}

std::map<std::uint32_t, double> Cores::by_rank() const {
  struct Tally {
    std::set<const Numbers*> lists;
    std::set<std::uint32_t> ranks;
    double quota = unlimited_cores;
    std::string_view at_start;
  };
  if (!has_rows<CoresRow>(analysis_.experiment())) return {};
  std::map<std::uint32_t, Tally> hosts, ranks;
  for (std::size_t index = 0; index < by_thread_.size(); ++index) {
    const Thread& thread = *analysis_.threads()[index];
    if (thread.is_stream) continue;
    for (Tally* tally : {&hosts[thread.host], &ranks[thread.rank]}) {
      tally->lists.insert(by_thread_[index].bound);
      tally->ranks.insert(thread.rank);
      tally->quota = std::min(tally->quota, by_thread_[index].quota);
      if (thread.process && tally->at_start.empty())
        tally->at_start = analysis_.run().processes[*thread.process].binding;
    }
  }
  std::map<std::uint32_t, double> counts;
  for (const auto& [number, host] : hosts) {
    const double each =
        std::min(count_cores(host.lists), host.quota) / static_cast<double>(host.ranks.size());
    if (each == 0) continue;
    for (const std::uint32_t rank : host.ranks)
      counts[rank] = std::max(std::min(count_cores(ranks[rank].lists), each), 1.0);
  }
  // Of the ranks that a sample lacks, only the bindings at their start are known.
  for (const auto& row : sampled_ranks(analysis_.experiment())) {
    if (row.has_whole_host || !counts.contains(row.rank)) continue;
    const Tally& own = ranks[row.rank];
    const double each = std::min(share_of(static_cast<double>(parse_cores(own.at_start).size()), row.sharers),
                                 share_of(own.quota, row.host_ranks));
    counts[row.rank] = std::max(std::min(count_cores(own.lists), each), 1.0);
  }
  return counts;
}

}  // namespace sonde::viewer
