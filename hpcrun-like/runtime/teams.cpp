#include "hpcrun-like/runtime/teams.hpp"

#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/runtime/libraries.hpp"

namespace sonde::runtime {
namespace {

enum RegionColumn { context_column, count_column, threads_column, column_count };

std::uint32_t regions_table() {
  static constinit std::atomic<std::uint32_t> table = no_id;
  if (table == no_id) table = define_table("openmp_regions", "context:context count threads");
  return table;
}

}  // namespace

bool adopt_openmp_runtime(Thread& thread, const void* code) {
  const char* path = library_at(code).dlpi_name;
  const std::string_view name = base_name(path != nullptr ? path : "");
  const auto is_named = [&](std::string_view prefix) { return name.starts_with(prefix); };
  if (!std::ranges::any_of(Texts{"libgomp", "libomp", "libiomp", "libnvomp"}, is_named)) return false;
  for (const char* function : {"sched_yield", "pthread_cond_wait"})
    add_c_library_module(thread.finder.id_of_module_at(find_symbol(RTLD_NEXT, function)));
  add_openmp_module(thread.finder.id_of_module_at(code));
  return true;
}

NewTeam open_team() {
  Thread* thread = enter_runtime();
  if (thread == nullptr) return {};
  await_file();
  unwind_here(*thread);
  thread->openmp.found = OpenMpState::working;
  const Item item = place_path(*thread);
  NewTeam team{{item != Item::lost ? thread->profile.id() : 0, item}};
  const std::uint64_t key[] = {static_cast<std::uint32_t>(item)};
  if (std::uint64_t* row = paused ? nullptr : thread->profile.find_row(regions_table(), key, column_count)) {
    ++row[count_column];
    team.largest_size = &row[threads_column];
  }
  leave_runtime(*thread);
  return team;
}

void note_team_size(std::uint64_t* largest_size, std::uint64_t size) {
  if (largest_size != nullptr && *largest_size < size) *largest_size = size;
}

void join_team(Thread& thread, Opening opening) {
  if (thread.openmp.parent == opening || enter_runtime() == nullptr) return;
  thread.openmp.parent = opening;
  thread.regions.forget_items();
  leave_runtime(thread);
}

}  // namespace sonde::runtime
