#include "viewer-cli/model/activity.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "viewer-cli/model/gpu_frames.hpp"
#include "viewer-cli/text/names.hpp"

namespace sonde::viewer {
namespace {

// Programs have functions such as `mpi_main`, so the prefix alone proves nothing.
bool is_mpi_call(std::string_view name) {
  if (starts_with_any(name, {"PMPI_", "pmpi_"})) return true;
  if (!starts_with_any(name, {"MPI_", "mpi_"})) return false;
  const auto is_operation = [](std::string_view verb) {
    return starts_with_any(
               verb,
               {"send",       "recv",     "bsend",    "ssend",     "rsend",     "mrecv",      "wait",
                "test",       "probe",    "mprobe",   "barrier",   "bcast",     "reduce",     "gather",
                "scatter",    "scan",     "exscan",   "allreduce", "allgather", "alltoall",   "neighbor_",
                "comm_",      "win_",     "file_",    "cart_",     "type_",     "put",        "get",
                "accumulate", "startall", "finalize", "abort",     "wtime",     "init_thread"}) ||
           verb == "init" || verb == "init_" || verb == "start";
  };
  const std::string verb = lower_case(name.substr(4));
  return is_operation(verb) || (verb.starts_with('i') && is_operation(verb.substr(1)));
}

bool is_blocking_call(std::string_view name) {
  if (name.starts_with("__GI_")) name.remove_prefix(5);
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  if (name.starts_with("libc_")) name.remove_prefix(5);
  const std::initializer_list<std::string_view> calls{
      "sleep",   "usleep", "nanosleep", "clock_nanosleep", "pause",  "poll",       "ppoll",      "select",
      "pselect", "wait",   "wait4",     "waitpid",         "waitid", "sigsuspend", "sched_yield"};
  return std::ranges::find(calls, name.substr(0, name.find('@'))) != calls.end() ||
         starts_with_any(
             name, {"epoll_wait", "epoll_pwait", "pthread_join", "pthread_clockjoin", "pthread_cond_wait",
                    "pthread_cond_timedwait", "pthread_cond_clockwait", "pthread_barrier_wait", "sem_wait",
                    "new_sem_wait", "futex_wait", "futex_abstimed_wait", "lll_lock_wait", "sigtimedwait"});
}

enum class Role : std::uint8_t { program, system, mpi, openmp, blocking };

Role role_of(const Site& site) {
  const std::string_view module = base_name(site.module);
  if (is_mpi(site)) return Role::mpi;
  if (is_gpu_wait(site)) return Role::blocking;
  if (is_gpu_library(site)) return Role::system;
  if (starts_with_any(module, {"libgomp", "libomp.", "libomp-", "libiomp", "libnvomp"}) ||
      starts_with_any(site.name, {"GOMP_", "gomp_", "__kmp", "<omp "})) {
    return Role::openmp;
  }
  if (!starts_with_any(module,
                       {"libc.", "libc-", "libpthread", "librt", "libsonde.", "libsonde-", "vmlinux"}) &&
      module.find("vdso") == module.npos) {
    return Role::program;
  }
  return is_blocking_call(site.name) ? Role::blocking : Role::system;
}

}  // namespace

std::string_view activity_name(Activity activity) {
  constexpr std::array<std::string_view, all_activities.size()> names{"computing", "mpi", "openmp",
                                                                      "blocked"};
  return names.at(index_of(activity));
}

bool is_mpi(const Site& site) {
  const std::string_view module = base_name(site.module);
  return is_mpi_call(site.name) || (!module.starts_with("libmpir") &&
                                    starts_with_any(module, {"libmpi", "libopen-pal", "libopen-rte",
                                                             "libpmix", "libucs.", "libucp.", "mca_"}));
}

bool is_system(const Site& site) {
  return role_of(site) != Role::program || site.file.find("/include/c++/") != site.file.npos ||
         starts_with_any(base_name(site.module), {"libm.", "libm-", "libmvec", "libstdc++", "libc++",
                                                  "libgfortran", "libgcc_s", "ld-"});
}

Activities::Activities(const CallTree& tree) : tree_(tree), activities_(tree.size()) {
  std::vector<Role> roles(tree.sites.size(), Role::system);
  for (std::size_t site = 0; site < roles.size(); ++site) {
    if (is_frame(tree.sites[site].kind)) roles[site] = role_of(tree.sites[site]);
  }
  for (Node node = 1; node < tree.size(); ++node) {
    const Activity above = activities_[tree[node].parent];
    Activity& activity = activities_[node] = above;
    if (above == Activity::in_mpi) continue;
    switch (roles[index_of(tree[node].site)]) {
      case Role::mpi: activity = Activity::in_mpi; break;
      case Role::openmp: activity = Activity::in_openmp; break;
      case Role::blocking: activity = above == Activity::in_openmp ? above : Activity::blocked; break;
      case Role::program: activity = Activity::computing; break;
      case Role::system: break;
    }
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
