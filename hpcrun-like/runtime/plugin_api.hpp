// The runtime, as its plug-ins see it.
//
// A plug-in is a library named libsonde-*.so, whose frames call paths leave out. It is preloaded if it
// intercepts calls, and costs nothing unless the launcher names it. This interface is internal: plug-ins are
// built and installed with the runtime.
#pragma once

#include <cstddef>
#include <cstdint>

#include "hpcrun-like/format/layout.hpp"
#include "hpcrun-like/handler/path_end.hpp"
#include "hpcrun-like/runtime/next.hpp"

namespace sonde::runtime {

struct Thread;
class Profile;
class Source;
enum class Item : std::uint32_t;  // a node of one profile's tree

}  // namespace sonde::runtime

struct SondeHooks {
  // At exit and before an exec, which may fail. The caller may be a signal handler that calls _exit.
  void (*process_end)();

  // In the child, whose profiles are all empty: items and rows from before the fork are void. Ids still hold.
  void (*after_fork)();
};

// Each plug-in defines this. It runs once, on the main thread, before any sampling.
SONDE_EXPORT void sonde_plugin_start();

// These two only from there.
SONDE_EXPORT void sonde_runtime_add_hooks(const SondeHooks* hooks);
SONDE_EXPORT void sonde_runtime_add_source(sonde::runtime::Source* source);

// The `nth` value that the launcher gave for `key`, or null.
SONDE_EXPORT const char* sonde_runtime_setting(const char* key, unsigned nth);

// One line on standard error, and a note in the measurement.
SONDE_EXPORT void sonde_runtime_warn(const char* message);

// Definitions are the process's. The same arguments give the same id.
SONDE_EXPORT std::uint32_t sonde_runtime_define_metric(const char* name, const char* event,
                                                       std::uint64_t per_unit, std::uint32_t flags);
SONDE_EXPORT std::uint32_t sonde_runtime_define_table(const char* name, const char* columns);
SONDE_EXPORT void sonde_runtime_mark_multiplexed(std::uint32_t metric);

// A thread uses its profile only between these two, and a sample waits meanwhile. Null if the thread is not
// measured, or is in Sonde already. Neither changes errno.
SONDE_EXPORT sonde::runtime::Thread* sonde_runtime_enter();
SONDE_EXPORT void sonde_runtime_leave(sonde::runtime::Thread* thread);
SONDE_EXPORT sonde::runtime::Profile* sonde_runtime_profile_of(sonde::runtime::Thread* thread);

// The node for the caller's call path.
SONDE_EXPORT sonde::runtime::Item sonde_runtime_here(sonde::runtime::Thread* thread,
                                                     const sonde::runtime::PathEnd& end);

// The node of the thread's innermost region.
SONDE_EXPORT sonde::runtime::Item sonde_runtime_region(sonde::runtime::Thread* thread);

SONDE_EXPORT void sonde_runtime_charge(sonde::runtime::Profile* profile, sonde::runtime::Item item,
                                       std::uint32_t metric, std::uint64_t amount);

// Returns the row's numbers where the file keeps them, to be updated in place; null if there is no room.
// `texts` holds the row's texts, each with a NUL after it.
SONDE_EXPORT std::uint64_t* sonde_runtime_add_row(sonde::runtime::Profile* profile, std::uint32_t table,
                                                  const std::uint64_t* numbers, std::size_t number_count,
                                                  const char* texts, std::size_t texts_size);

// The same for the one row of the profile that starts with `keys`. A new one's other numbers are 0.
SONDE_EXPORT std::uint64_t* sonde_runtime_find_row(sonde::runtime::Profile* profile, std::uint32_t table,
                                                   const std::uint64_t* keys, std::size_t key_count,
                                                   std::size_t number_count, const char* texts,
                                                   std::size_t texts_size);

// An item's amount where the file keeps it, or null. Any thread may change it, under the plug-in's own lock.
SONDE_EXPORT std::uint64_t* sonde_runtime_counter(sonde::runtime::Profile* profile, sonde::runtime::Item item,
                                                  std::uint32_t metric);

// 120 zeroed bytes for the plug-in whose callee the item is, or null. They move when others are asked for.
SONDE_EXPORT void* sonde_runtime_notes_on(sonde::runtime::Profile* profile, sonde::runtime::Item item);

// The node of `profile` that stands for an item of the profile with the id `owner`.
SONDE_EXPORT std::uint32_t sonde_runtime_profile_id(sonde::runtime::Profile* profile);
SONDE_EXPORT sonde::runtime::Item sonde_runtime_link(sonde::runtime::Profile* profile, std::uint32_t owner,
                                                     sonde::runtime::Item item);

// False before the start, and in a child that is not measured, where the file is still the parent's.
SONDE_EXPORT bool sonde_runtime_is_measuring();

// A monotonic clock that stands still while measurement is switched off.
SONDE_EXPORT std::uint64_t sonde_runtime_active_ns();

// As for the program, in sonde.h. `helper_frames` are the innermost frames that the region is not to hang
// under.
SONDE_EXPORT void sonde_api_start();
SONDE_EXPORT void sonde_api_stop();
SONDE_EXPORT int sonde_api_is_active();
SONDE_EXPORT void sonde_api_region_begin(const char* name, std::size_t length, unsigned helper_frames);
SONDE_EXPORT void sonde_api_region_end();

// Around a call that a signal would cut short. The first returns what the second needs.
SONDE_EXPORT std::uint64_t sonde_runtime_begin_wait(const void* callee);
SONDE_EXPORT void sonde_runtime_end_wait(std::uint64_t token);
