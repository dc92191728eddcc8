// The launcher starts spawned processes with its own environment, so they go unmeasured unless it runs inside
// `sonde run` too. This small library, which is loaded even with --no-mpi, counts and names them.
#include <unistd.h>

#include <span>

#include "hpcrun-like/base/text.hpp"
#include "hpcrun-like/plugins/mpi/library.hpp"
#include "hpcrun-like/runtime/plugin_api.hpp"

namespace sonde::runtime::mpi {
namespace {

constinit thread_local bool is_spawning = false;  // MPI_ may call PMPI_
std::atomic<std::uint64_t> unmeasured = 0;
std::atomic<std::uint64_t> first_reported = 0;
std::atomic<int> spawning_pid = 0;

bool launcher_is_measured() {
  const char* launches = sonde_runtime_setting(Setting::launches, 0);
  return sonde_runtime_setting(Setting::launcher_outside, 0) == nullptr ||
         (launches != nullptr && std::string_view(launches).starts_with("started"));
}

void report(std::uint64_t count, const char* programs) {
  Text<400> message;
  message.assign("MPI_Comm_spawn started ", count, count == 1 ? " process " : " processes ", programs,
                 " without Sonde; to measure spawned ranks, write `sonde run mpirun ...`");
  sonde_runtime_warn(message.c_str());
}

void count_unmeasured(std::span<const char* const> commands, const int* counts) {
  std::uint64_t count = 0;
  Text<200> programs;
  for (const char* command : commands) {
    const int processes = *counts++;
    if (base_name(command) == "sonde" || processes <= 0) continue;
    programs.append(count == 0 ? "of " : ", ", base_name(command));
    count += processes;
  }
  if (count == 0 || unmeasured.fetch_add(count) != 0) return;
  spawning_pid = getpid();
  report(first_reported = count, programs.c_str());
}

[[gnu::destructor]] void report_total() {
  if (unmeasured > first_reported && spawning_pid == getpid()) report(unmeasured, "in all");
}

// Only the root's commands mean anything.
template <class Count>
int spawn(const char* name, const Words& words, Word root, Word comm, Count count) {
  void* next = dlvsym(RTLD_NEXT, name, "SONDE");  // that of the plug-in for MPI
  if (next == nullptr) {
    dlerror();
    next = find_function(name);
  }
  if (next == nullptr) return 1;
  if (is_spawning) return pass_on(next, words);
  is_spawning = true;
  const int result = pass_on(next, words);
  is_spawning = false;
  int rank = -1;
  if (result == 0 && sonde_runtime_is_measuring() && !launcher_is_measured() &&
      ask<"PMPI_Comm_rank">(comm, &rank) && rank == static_cast<int>(root)) {
    count();
  }
  return result;
}

}  // namespace

#define SPAWN(symbol)                                                                                      \
  SONDE_ONLY_AS(symbol, "SONDE")                                                                           \
  SONDE_ONLY_AS(symbol##_multiple, "SONDE")                                                                \
  SONDE_EXPORT int symbol(Word command, Word arguments, Word count, Word info, Word root, Word comm,       \
                          Word made, Word errors) {                                                        \
    return spawn(#symbol, {command, arguments, count, info, root, comm, made, errors}, root, comm, [&] {   \
      const auto* text = reinterpret_cast<const char*>(command);                                           \
      const auto processes = static_cast<int>(count);                                                      \
      count_unmeasured({&text, 1}, &processes);                                                            \
    });                                                                                                    \
  }                                                                                                        \
  SONDE_EXPORT int symbol##_multiple(Word size, Word commands, Word arguments, Word counts, Word infos,    \
                                     Word root, Word comm, Word made, Word errors) {                       \
    const Words words{size, commands, arguments, counts, infos, root, comm, made, errors};                 \
    return spawn(#symbol "_multiple", words, root, comm, [&] {                                             \
      count_unmeasured({reinterpret_cast<const char* const*>(commands), static_cast<std::uint32_t>(size)}, \
                       reinterpret_cast<const int*>(counts));                                              \
    });                                                                                                    \
  }

SPAWN(MPI_Comm_spawn)
SPAWN(PMPI_Comm_spawn)

}  // namespace sonde::runtime::mpi
