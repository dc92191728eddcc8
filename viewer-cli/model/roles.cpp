#include "viewer-cli/model/roles.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <numeric>
#include <optional>

#include "viewer-cli/text/numbers.hpp"

namespace sonde::viewer {
namespace {

// Shares of a rank's time.
constexpr double ruling_share = 0.8, trunk_share = 0.5, noticeable = 0.1, next_to_none = 0.01;
constexpr double most_work_of_idle = 0.05;

constexpr double least_samples = 10;
constexpr std::size_t most_functions = 256;  // that are looked at rank by rank
constexpr std::size_t most_roles = 16;       // any more are tasks, which are handed out

using ByRank = std::vector<double>;
using Callees = std::map<SiteId, std::vector<Node>>;

// A function on the trunk of the tree that some ranks spend much time in, and others none.
struct Branch {
  SiteId function = SiteId::root;
  ByRank time, work;    // work is outside MPI and OpenMP's runtime
  std::size_t end = 0;  // the branches inside it lie before this
};

class RoleFinder {
 public:
  explicit RoleFinder(const Analysis& analysis) : analysis_(analysis), tree_(analysis.tree()) {
    const std::optional<TimeMetrics>& time = analysis.experiment().time;
    metrics_ =
        time ? std::vector{(*time)[schema::TimePart::cpu], time->blocked} : std::vector{analysis.primary()};
    for (const Thread* thread : analysis.threads()) {
      if (ranks_.empty() || ranks_.back() != thread->rank) ranks_.push_back(thread->rank);
    }
  }

  std::vector<Role> find() {
    if (ranks_.size() < 2) return {{ranks_}};
    const Callees outermost = callees_of({root_node});
    std::vector<Node> all;
    for (const auto& [function, nodes] : outermost) all.insert(all.end(), nodes.begin(), nodes.end());
    std::ranges::sort(all);
    time_ = by_rank({all});
    work_ = work_in(all);
    mean_time_ = std::reduce(time_.begin(), time_.end()) / static_cast<double>(ranks_.size());
    find_programs();
    find_branches(outermost);
    return group_ranks();
  }

 private:
  Callees callees_of(const std::vector<Node>& callers) const {
    const auto is_own_frame = [&](Node node) { return analysis_.frames().own_frame(node) == node; };
    Callees callees;
    for (const Node caller : callers) {
      for (Node node = caller + 1; node < tree_[caller].end;
           node = is_own_frame(node) ? tree_[node].end : node + 1) {
        if (is_own_frame(node)) callees[tree_[node].site].push_back(node);
      }
    }
    return callees;
  }

  std::size_t place_of(const Thread& thread) const {
    return std::ranges::lower_bound(ranks_, thread.rank) - ranks_.begin();
  }

  ByRank by_rank(const Extent& extent) const {
    ByRank sums(ranks_.size());
    for (const std::size_t metric : metrics_) {
      const std::vector<double> values = analysis_.by_thread(extent, metric);
      for (std::size_t index = 0; index < values.size(); ++index)
        sums[place_of(*analysis_.threads()[index])] += values[index];
    }
    return sums;
  }

  ByRank work_in(const std::vector<Node>& nodes) const {
    return by_rank(analysis_.activities().part(nodes, Activity::computing));
  }

  // A script may start a rank's program, so it is the one that used the most CPU time.
  void find_programs() {
    programs_.resize(ranks_.size());
    ByRank most(ranks_.size(), -1);
    for (const Thread* thread : analysis_.threads()) {
      if (!thread->process) continue;
      const Process& process = analysis_.run().processes[*thread->process];
      const std::size_t rank = place_of(*thread);
      if (process.cpu_seconds() <= most[rank]) continue;
      most[rank] = process.cpu_seconds();
      programs_[rank] = std::filesystem::path(process.program).filename();
    }
    if (std::ranges::count(programs_, programs_.front()) == std::ssize(programs_))
      std::ranges::fill(programs_, "");
  }

  void find_branches(const Callees& callees) {
    for (const auto& [function, nodes] : callees) {
      double sum = 0;
      for (const std::size_t metric : metrics_) sum += analysis_.costs(metric).of({nodes});
      if (sum < noticeable * mean_time_ || ++functions_seen_ > most_functions) continue;
      const ByRank time = by_rank({nodes});
      double least = 1, most = 0;
      for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
        least = std::min(least, share_of(time[rank], time_[rank]));
        most = std::max(most, share_of(time[rank], time_[rank]));
      }
      const std::size_t index = branches_.size();
      const bool is_branch = least <= next_to_none && most >= noticeable;
      if (is_branch) branches_.push_back({function, time, work_in(nodes)});
      if (most >= trunk_share) find_branches(callees_of(nodes));
      if (is_branch) branches_[index].end = branches_.size();
    }
  }

  bool is_idle(std::size_t rank) const { return work_[rank] < most_work_of_idle * time_[rank]; }
  bool avoids(std::size_t rank, const Branch& branch) const {
    return branch.time[rank] <= next_to_none * time_[rank];
  }

  // Of a rank's work, or of its waiting if it has no work.
  double share_in(const Branch& branch, std::size_t rank) const {
    const double whole = is_idle(rank) ? time_[rank] : work_[rank];
    if (whole < least_samples * analysis_.metric().sample_weight) return 0;
    return share_of(is_idle(rank) ? branch.time[rank] : branch.work[rank], whole);
  }

  bool works_apart_from(std::size_t rank, std::size_t other) const {
    double share = 0;
    for (std::size_t index = 0; index < branches_.size();) {
      const Branch& branch = branches_[index];
      if (avoids(other, branch)) share += share_in(branch, rank);
      index = avoids(other, branch) ? branch.end : index + 1;
    }
    return share >= ruling_share;
  }

  SiteId function_of(std::size_t leader, const std::vector<std::size_t>& leaders) const {
    const auto own = std::ranges::find_if(branches_, [&](const Branch& branch) {
      return tree_.site(branch.function).name != "main" && share_in(branch, leader) >= trunk_share &&
             std::ranges::all_of(leaders,
                                 [&](std::size_t other) { return other == leader || avoids(other, branch); });
    });
    return own != branches_.end() ? own->function : SiteId::root;
  }

  // Each role is told by its busiest rank.
  std::vector<Role> group_ranks() const {
    std::vector<std::size_t> order(ranks_.size()), leaders;
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t rank) { return work_[rank]; });
    // Where most ranks only wait, they wait for serial code.
    const bool may_idle =
        2 * std::ranges::count_if(order, [&](std::size_t rank) { return is_idle(rank); }) < std::ssize(order);
    std::vector<Role> roles;
    for (const std::size_t rank : order) {
      const auto alike = std::ranges::find_if(leaders, [&](std::size_t leader) {
        return programs_[rank] == programs_[leader] &&
               !((may_idle || !is_idle(rank)) && works_apart_from(rank, leader) &&
                 works_apart_from(leader, rank));
      });
      if (alike != leaders.end()) {
        roles[alike - leaders.begin()].ranks.push_back(ranks_[rank]);
        continue;
      }
      if (leaders.size() == most_roles) return {{ranks_}};
      leaders.push_back(rank);
      roles.push_back({.ranks = {ranks_[rank]}, .program = programs_[rank], .is_idle = is_idle(rank)});
    }
    for (std::size_t index = 0; index < roles.size(); ++index) {
      std::ranges::sort(roles[index].ranks);
      if (roles.size() > 1) roles[index].function = function_of(leaders[index], leaders);
    }
    std::ranges::sort(roles, {}, [](const Role& role) { return role.ranks.front(); });
    return roles;
  }

  const Analysis& analysis_;
  const CallTree& tree_;
  std::vector<std::size_t> metrics_;
  std::vector<std::uint32_t> ranks_;
  std::vector<std::string> programs_;
  ByRank time_, work_;  // in the user's code
  double mean_time_ = 0;
  std::vector<Branch> branches_;  // in preorder
  std::size_t functions_seen_ = 0;
};

}  // namespace

std::string Role::name(const CallTree& tree) const {
  if (!program.empty()) return program;
  return function != SiteId::root ? tree.site(function).short_name() : named_ranges("rank", ranks);
}

std::vector<Role> roles_of(const Analysis& analysis) { return RoleFinder(analysis).find(); }

}  // namespace sonde::viewer
