#include "prof-db/replay/worlds.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace sonde::prof::replay {
namespace {

World world_of(const std::vector<Applicant>& applicants, std::span<const std::uint32_t> indices) {
  World world{.absent_ranks = static_cast<std::uint32_t>(applicants[indices.front()].size - indices.size())};
  std::map<std::string_view, std::uint32_t> hosts;
  std::vector<const Coverage*> coverages;
  for (const std::uint32_t index : indices) {
    const Applicant& applicant = applicants[index];
    const std::uint32_t host = hosts.try_emplace(applicant.host, hosts.size()).first->second;
    world.members.push_back({index, host, applicant.database_rank, applicant.first_profile});
    world.ready_seconds += applicant.ready_seconds;
    coverages.push_back(&applicant.coverage);
  }
  world.windows = choose_windows(coverages);
  return world;
}

}  // namespace

std::vector<World> find_worlds(const std::vector<Applicant>& applicants) {
  std::vector<std::uint32_t> order(applicants.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t index) {
    return std::pair(applicants[index].rank, applicants[index].coverage.application.from_ns);
  });

  // A rank's second program goes with the other ranks' second ones.
  std::map<std::tuple<std::string_view, std::uint32_t, std::uint32_t>,
           std::vector<std::vector<std::uint32_t>>>
      launches;
  for (const std::uint32_t index : order) {
    const Applicant& applicant = applicants[index];
    if (applicant.rank >= applicant.size || applicant.coverage.application.length_ns() == 0) continue;
    auto& programs = launches[{applicant.run, applicant.first_rank, applicant.size}];
    const auto free = std::ranges::find_if(
        programs, [&](const auto& members) { return applicants[members.back()].rank != applicant.rank; });
    (free != programs.end() ? *free : programs.emplace_back()).push_back(index);
  }

  std::vector<World> worlds;
  for (const auto& [launch, programs] : launches) {
    for (const std::vector<std::uint32_t>& members : programs)
      worlds.push_back(world_of(applicants, members));
  }
  std::erase_if(worlds, [](const World& world) {
    return world.windows.empty() || world.members.size() + world.absent_ranks < 2;
  });
  return worlds;
}

}  // namespace sonde::prof::replay
