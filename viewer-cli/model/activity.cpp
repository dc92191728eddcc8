#include "viewer-cli/model/activity.hpp"

#include <algorithm>
#include <optional>

#include "common/schema/spin_waits.hpp"
#include "viewer-cli/model/known_calls.hpp"
#include "viewer-cli/text/names.hpp"

namespace sonde::viewer {
namespace {

bool waits_for_event(const Site& site) {
  return starts_with_any(plain_call(site.name), {"pthread_cond_wait", "pthread_cond_timedwait",
                                                 "pthread_cond_clockwait", "sem_wait"});
}

bool is_blocking_call(const Site& site) {
  const std::string_view name = plain_call(site.name);
  return is_any_of(name,
                   {"sleep", "usleep", "nanosleep", "clock_nanosleep", "pause", "poll", "ppoll", "select",
                    "pselect", "wait", "wait4", "waitpid", "waitid", "sigsuspend", "sched_yield"}) ||
         waits_for_event(site) ||
         starts_with_any(
             name, {"epoll_wait", "epoll_pwait", "pthread_join", "pthread_clockjoin", "pthread_barrier_wait",
                    "futex_wait", "futex_abstimed_wait", "lll_lock_wait", "sigtimedwait"});
}

// A call in which the host waits for a device. It mostly spins.
bool is_gpu_wait(std::string_view name) {
  return starts_with_any(
      name, {"cudaDeviceSynchronize", "cudaStreamSynchronize", "cudaEventSynchronize", "cuCtxSynchronize",
             "cuStreamSynchronize", "cuEventSynchronize", "clFinish", "clWaitForEvents"});
}

// Nothing for a frame that only serves its caller's activity.
std::optional<Activity> activity_begun_by(const Site& site, Blocking blocking) {
  if (site.spins) return Activity::spinning;
  switch (site.owner) {
    case Owner::mpi: return Activity::in_mpi;
    case Owner::openmp: return Activity::in_openmp;
    case Owner::gpu_runtime: return is_gpu_wait(site.name) ? std::optional(Activity::blocked) : std::nullopt;
    case Owner::system:
      return blocking == Blocking::by_names && is_blocking_call(site) ? std::optional(Activity::blocked)
                                                                      : std::nullopt;
    case Owner::nobody: return std::nullopt;
    default: return Activity::computing;
  }
}

// A spin wait takes in its lines, what is inlined into it, and the calls with which it passes the time. It
// may also go to sleep or run a task, and neither of those is spinning.
bool goes_on_spinning(const CallTree& tree, Node node) {
  const TreeNode& here = tree[node];
  if (here.kind == Kind::line || here.inlined) return true;
  const Site& site = tree.site_at(node);
  const bool is_below_call = tree.site_at(tree[here.parent].frame).owner == Owner::system;
  return is_frame(here.kind) && (is_below_call || site.owner == Owner::nobody ||
                                 schema::passes_the_time(site.name.substr(0, site.name.find('@'))));
}

}  // namespace

std::string_view activity_name(Activity activity) {
  constexpr std::array<std::string_view, all_activities.size()> names{"computing", "mpi",   "openmp",
                                                                      "blocked",   "ready", "spinning"};
  return names.at(index_of(activity));
}

Activities::Activities(const CallTree& tree, Blocking blocking) : tree_(tree), activities_(tree.size()) {
  std::vector<std::optional<Activity>> by_site;
  std::vector<bool> is_event_wait;
  by_site.reserve(tree.sites.size());
  for (const Site& site : tree.sites) {
    by_site.push_back(activity_begun_by(site, blocking));
    is_event_wait.push_back(site.owner == Owner::system && waits_for_event(site));
  }
  for (Node node = 1; node < tree.size(); ++node) {
    const Activity above = activities_[tree[node].parent];
    // A GPU's runtime may jump to its wait, which leaves no frame of clFinish or the like.
    const bool sleeps_for_gpu = is_event_wait[index_of(tree[node].site)] &&
                                tree.site_at(tree[tree[node].parent].frame).owner == Owner::gpu_runtime;
    const Activity inherited = sleeps_for_gpu                ? Activity::blocked
                               : above == Activity::spinning ? Activity::computing
                                                             : above;
    const Activity begun = by_site[index_of(tree[node].site)].value_or(inherited);
    const bool waits = begun == Activity::blocked || begun == Activity::spinning;
    const bool stays = above == Activity::in_mpi || (above == Activity::in_openmp && waits) ||
                       (above == Activity::spinning && goes_on_spinning(tree, node));
    const Activity activity = activities_[node] = stays ? above : begun;
    if (activity != above) changes_.push_back(node);
  }
}

Extent Activities::part(const std::vector<Node>& tops, Activity activity) const {
  Extent extent;
  for (const Node top : tops) {
    if (activities_[top] == activity) extent.added.push_back(top);
    for (auto change = std::ranges::upper_bound(changes_, top);
         change != changes_.end() && *change < tree_[top].end; ++change) {
      if (activities_[*change] == activity) extent.added.push_back(*change);
      if (activities_[tree_[*change].parent] == activity) extent.removed.push_back(*change);
    }
  }
  return extent;
}

Extent Activities::part(const Extent& extent, Activity activity) const {
  Extent result = part(extent.added, activity);
  const Extent removed = part(extent.removed, activity);
  result.added.insert(result.added.end(), removed.removed.begin(), removed.removed.end());
  result.removed.insert(result.removed.end(), removed.added.begin(), removed.added.end());
  return result;
}

}  // namespace sonde::viewer
