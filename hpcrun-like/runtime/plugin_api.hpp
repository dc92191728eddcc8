// The runtime, as its plug-ins see it.
//
// A plug-in is a library named libsonde-*.so, whose frames call paths leave out. It is preloaded if it
// intercepts calls, and costs nothing unless the launcher names it. This interface is internal: plug-ins are
// built and installed with the runtime.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/schema/metrics.hpp"
#include "common/schema/rows.hpp"
#include "common/schema/settings.hpp"
#include "hpcrun-like/format/layout.hpp"
#include "hpcrun-like/handler/path_end.hpp"
#include "hpcrun-like/runtime/next.hpp"
#include "hpcrun-like/store/item.hpp"

namespace sonde::runtime {

using schema::Setting;

struct Block;
struct Thread;
class Profile;
class RecentSamples;
class Source;

// Both clocks are monotonic.
struct Instant {
  std::uint64_t real_ns = 0;    // since 1970
  std::uint64_t active_ns = 0;  // it stands still while measurement is switched off

  // Only its changes mean anything.
  std::uint64_t paused_ns() const { return real_ns - active_ns; }
};

struct PlacedRecord {
  void* body = nullptr;
  Block* block = nullptr;  // of the file, which it shares with its neighbours
};

}  // namespace sonde::runtime

struct SondeHooks {
  // At exit and before an exec, which may fail. The caller may be a signal handler that calls _exit.
  void (*process_end)();

  // In the child, whose profiles are all empty: items and rows from before the fork are void. Ids still hold.
  void (*after_fork)();

  // On the helper thread, which has no thread-local storage, calls nothing in the C library and never waits.
  void (*before_write)();
};

// Each plug-in defines this. It runs once, on the main thread, before any sampling.
SONDE_EXPORT void sonde_plugin_start();

// These three only from there.
SONDE_EXPORT void sonde_runtime_add_hooks(const SondeHooks* hooks);
SONDE_EXPORT void sonde_runtime_add_source(sonde::runtime::Source* source);
// Raises the bound on call trees. The allocations of Open MPI's start alone would fill the usual one.
SONDE_EXPORT void sonde_runtime_expect_many_paths();

// The `nth` value that the launcher gave for `key`, or null.
SONDE_EXPORT const char* sonde_runtime_setting(sonde::schema::Setting key, unsigned nth);

// One line on standard error, and a note in the measurement.
SONDE_EXPORT void sonde_runtime_warn(const char* message);

// Definitions are the process's. The same arguments give the same id.
SONDE_EXPORT std::uint32_t sonde_runtime_define_metric(const sonde::schema::Metric& metric, const char* event,
                                                       std::uint32_t flags);
SONDE_EXPORT std::uint32_t sonde_runtime_define_table(std::string_view name, const char* columns);
SONDE_EXPORT void sonde_runtime_mark_multiplexed(std::uint32_t metric);

// A thread uses its profile only between these two, and a sample waits meanwhile. Null if the thread is not
// measured, or is in Sonde already. Neither changes errno.
SONDE_EXPORT sonde::runtime::Thread* sonde_runtime_enter();
SONDE_EXPORT void sonde_runtime_leave(sonde::runtime::Thread* thread);
SONDE_EXPORT sonde::runtime::Profile* sonde_runtime_profile_of(sonde::runtime::Thread* thread);
// The same, but null while measurement is switched off.
SONDE_EXPORT sonde::runtime::Profile* sonde_runtime_active_profile_of(sonde::runtime::Thread* thread);

// For `before_write`: the profile of another thread, which waits meanwhile if it enters Sonde. Null if it is
// in Sonde and stays there.
SONDE_EXPORT sonde::runtime::Profile* sonde_runtime_hold(sonde::runtime::Thread* thread);
SONDE_EXPORT void sonde_runtime_release(sonde::runtime::Thread* thread);
// Also for there: the time since 1970, and whether a thread that is held has been seen blocked since such a
// time.
SONDE_EXPORT std::uint64_t sonde_runtime_real_ns();
SONDE_EXPORT bool sonde_runtime_has_slept_since(sonde::runtime::Thread* thread, std::uint64_t real_ns);

// Only samples in windows of this total length are kept for the plug-in, so the rate must leave it enough.
// The real times are those of the latest, which may be yet to come.
SONDE_EXPORT void sonde_runtime_note_windows(std::uint64_t total_ns, std::uint64_t from_ns,
                                             std::uint64_t to_ns);

// The caller is about to have the job killed, so this writes the file.
SONDE_EXPORT void sonde_runtime_note_abort(int code);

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

// Room for the plug-in whose callee the item is, or null. It is zeroed at first, and never moves.
SONDE_EXPORT void* sonde_runtime_notes_on(sonde::runtime::Profile* profile, sonde::runtime::Item item,
                                          std::size_t size);

// The node of `profile` that stands for an item of the profile with the id `owner`.
SONDE_EXPORT std::uint32_t sonde_runtime_profile_id(sonde::runtime::Profile* profile);
SONDE_EXPORT sonde::runtime::Item sonde_runtime_link(sonde::runtime::Profile* profile, std::uint32_t owner,
                                                     sonde::runtime::Item item);

// Where the thread's samples are to be noted as well; at first nowhere. A later thread may inherit it.
SONDE_EXPORT sonde::runtime::RecentSamples** sonde_runtime_recent_samples(sonde::runtime::Thread* thread);

// The zeroed body of a new record of the process, to be changed in place, or null. One caller at a time.
SONDE_EXPORT sonde::runtime::PlacedRecord sonde_runtime_add_process_record(sonde::measurement::RecordTag tag,
                                                                           std::uint32_t size);

// For `before_write`, and one caller at a time with the above. The block's records stay in the file as they
// are now, and its memory is freed.
SONDE_EXPORT void sonde_runtime_retire(sonde::runtime::Block* block);
SONDE_EXPORT bool sonde_runtime_are_trees_large();

// False before the start, and in a child that is not measured, where the file is still the parent's.
SONDE_EXPORT bool sonde_runtime_is_measuring();

// A monotonic clock that stands still while measurement is switched off.
SONDE_EXPORT std::uint64_t sonde_runtime_active_ns();

// Cheaper, and good to some tens of ns. Not for a signal handler.
SONDE_EXPORT sonde::runtime::Instant sonde_runtime_now();

// As for the program, in sonde.h. `helper_frames` are the innermost frames that the region is not to hang
// under.
SONDE_EXPORT void sonde_api_start();
SONDE_EXPORT void sonde_api_stop();
SONDE_EXPORT int sonde_api_is_active();
SONDE_EXPORT void sonde_api_region_begin(const char* name, std::size_t length, unsigned helper_frames);
SONDE_EXPORT void sonde_api_region_end();

namespace sonde::runtime {

// Of the table whose rows have this type, once the plug-in has defined it.
template <class Row>
inline constinit std::uint32_t table_id = 0;

template <class... Rows>
void define_tables() {
  ((table_id<Rows> = sonde_runtime_define_table(Rows::table, schema::columns_of<Rows>.data())), ...);
}

template <class Row>
Row* find_row(Profile* profile, std::initializer_list<std::uint64_t> keys, std::string_view texts = {}) {
  return reinterpret_cast<Row*>(sonde_runtime_find_row(profile, table_id<Row>, keys.begin(), keys.size(),
                                                       Row::number_names.size(), texts.data(), texts.size()));
}

}  // namespace sonde::runtime
