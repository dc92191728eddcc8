#include "prof-db/replay/worlds.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace sonde::prof::replay {
namespace {

World world_of(const std::vector<Applicant>& applicants, std::span<const std::uint32_t> indices) {
  World world{.absent_ranks = static_cast<std::uint32_t>(applicants[indices.front()].size - indices.size())};
  world.library = applicants[indices.front()].library;
  std::map<std::string_view, std::uint32_t> hosts;
  std::vector<const Coverage*> coverages;
  for (const std::uint32_t index : indices) {
    const Applicant& applicant = applicants[index];
    const std::uint32_t host = hosts.try_emplace(applicant.host, hosts.size()).first->second;
    world.members.push_back({index, host, applicant.database_rank, applicant.first_profile});
    world.ready_seconds += applicant.ready_seconds;
    world.seconds_in_calls += applicant.seconds_in_calls;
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
  std::map<std::tuple<std::string_view, std::uint32_t, std::uint32_t, Library>,
           std::vector<std::vector<std::uint32_t>>>
      launches;
  for (const std::uint32_t index : order) {
    const Applicant& applicant = applicants[index];
    if (applicant.rank >= applicant.size || applicant.coverage.application.length_ns() == 0) continue;
    auto& programs = launches[{applicant.run, applicant.first_rank, applicant.size, applicant.library}];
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
  double longer_in_nccl = 0;
  bool has_mpi = false;
  for (const World& world : worlds) {
    longer_in_nccl += world.library == Library::nccl ? world.seconds_in_calls : -world.seconds_in_calls;
    has_mpi = has_mpi || world.library == Library::mpi;
  }
  const Library chosen = longer_in_nccl > 0 || !has_mpi ? Library::nccl : Library::mpi;
  std::erase_if(worlds, [&](const World& world) { return world.library != chosen; });
  return worlds;
}

}  // namespace sonde::prof::replay
