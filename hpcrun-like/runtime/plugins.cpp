#include "hpcrun-like/runtime/plugins.hpp"

#include <unistd.h>

#include <cstring>

#include "hpcrun-like/base/contract.hpp"
#include "hpcrun-like/base/quick_clock.hpp"
#include "hpcrun-like/handler/bell.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/handler/walk.hpp"
#include "hpcrun-like/helper/writer.hpp"
#include "hpcrun-like/runtime/settings.hpp"
#include "hpcrun-like/store/definitions.hpp"
#include "hpcrun-like/store/growth.hpp"
#include "hpcrun-like/store/notes.hpp"
#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

SondeHooks all_hooks[16];
std::size_t hooks_count = 0;
bool descends_from_launcher = false;
constinit StreamWriter<measurement::Stream::records, Urgency::bulk> process_records;

void start_plugin(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    Text<512> message;
    warn(message.assign("going on without a plug-in: ", dlerror()).view());
  } else if (void* start = find_symbol(library, "sonde_plugin_start")) {
    reinterpret_cast<void (*)()>(start)();
  }
}

}  // namespace

void start_plugins() {
  for (unsigned nth = 0; const char* path = setting(Setting::plugin, nth); ++nth) start_plugin(path);
  const char* path = setting(Setting::launchers_plugin);
  const char* preloaded = find_variable(environ, "LD_PRELOAD");
  descends_from_launcher = path != nullptr && preloaded != nullptr && std::strstr(preloaded, path) != nullptr;
  if (descends_from_launcher) start_plugin(path);
  before_write = [] { notify_plugins(&SondeHooks::before_write); };
}

const char* plugin_needed_by(std::string_view program) {
  return descends_from_launcher || is_mpi_launcher(base_name(program)) ? setting(Setting::launchers_plugin)
                                                                       : nullptr;
}

void forget_plugins_records() { process_records = {}; }

void notify_plugins(void (*SondeHooks::*hook)()) {
  for (const SondeHooks& hooks : std::span(all_hooks, hooks_count)) {
    if (hooks.*hook != nullptr) (hooks.*hook)();
  }
}

}  // namespace sonde::runtime

using namespace sonde::runtime;

void sonde_runtime_add_hooks(const SondeHooks* hooks) {
  if (hooks_count < std::size(all_hooks)) all_hooks[hooks_count++] = *hooks;
}

void sonde_runtime_add_source(Source* source) { add_source(*source); }

const char* sonde_runtime_setting(Setting key, unsigned nth) { return setting(key, nth); }

void sonde_runtime_warn(const char* message) { warn(message); }

std::uint32_t sonde_runtime_define_metric(const sonde::schema::Metric& metric, const char* event,
                                          std::uint32_t flags) {
  return define_metric(metric, event, flags);
}

std::uint32_t sonde_runtime_define_table(std::string_view name, const char* columns) {
  return define_table(name, columns);
}

void sonde_runtime_mark_multiplexed(std::uint32_t metric) { mark_multiplexed(metric); }

Thread* sonde_runtime_enter() { return enter_runtime(); }

void sonde_runtime_leave(Thread* thread) { leave_runtime(*thread); }

Profile* sonde_runtime_profile_of(Thread* thread) { return &thread->profile; }

Profile* sonde_runtime_active_profile_of(Thread* thread) { return !paused ? &thread->profile : nullptr; }

// A thread that makes many calls is in Sonde for much of its time, but never for long.
Profile* sonde_runtime_hold(Thread* thread) {
  constexpr unsigned most_attempts = 8;
  for (unsigned attempt = 0; attempt < most_attempts; ++attempt, sleep_a_moment()) {
    if (try_hold(*thread, Holder::helper)) return &thread->profile;
  }
  return nullptr;
}

void sonde_runtime_release(Thread* thread) { let_go(*thread); }

std::uint64_t sonde_runtime_real_ns() { return process.epoch_ns + now_ns(); }

bool sonde_runtime_has_slept_since(Thread* thread, std::uint64_t real_ns) {
  return thread->whereabouts.has_slept_since(real_ns);
}

Item sonde_runtime_here(Thread* thread, const PathEnd& end) { return place_caller(*thread, end); }

Item sonde_runtime_region(Thread* thread) {
  return thread->regions.innermost(thread->profile, origin_item(*thread));
}

void sonde_runtime_charge(Profile* profile, Item item, std::uint32_t metric, std::uint64_t amount) {
  if (profile->charge(item, metric, amount) && !process.has_exact_data) process.has_exact_data = true;
}

std::uint64_t* sonde_runtime_add_row(Profile* profile, std::uint32_t table, const std::uint64_t* numbers,
                                     std::size_t number_count, const char* texts, std::size_t texts_size) {
  return profile->add_row(table, {numbers, number_count}, {texts, texts_size});
}

std::uint64_t* sonde_runtime_find_row(Profile* profile, std::uint32_t table, const std::uint64_t* keys,
                                      std::size_t key_count, std::size_t number_count, const char* texts,
                                      std::size_t texts_size) {
  return profile->find_row(table, {keys, key_count}, number_count, {texts, texts_size});
}

std::uint64_t* sonde_runtime_counter(Profile* profile, Item item, std::uint32_t metric) {
  if (!process.has_exact_data) process.has_exact_data = true;
  return profile->counter(item, metric);
}

void* sonde_runtime_notes_on(Profile* profile, Item item, std::size_t size) {
  return profile->notes_on(item, size);
}

std::uint32_t sonde_runtime_profile_id(Profile* profile) { return profile->id(); }

Item sonde_runtime_link(Profile* profile, std::uint32_t owner, Item item) {
  return profile->link(owner, item);
}

RecentSamples** sonde_runtime_recent_samples(Thread* thread) { return &thread->recent_samples; }

PlacedRecord sonde_runtime_add_process_record(sonde::measurement::RecordTag tag, std::uint32_t size) {
  using sonde::measurement::RecordHeader;
  size = round_up(sizeof(RecordHeader) + size, 8);
  auto* header = static_cast<RecordHeader*>(process_records.reserve(0, size));
  if (header == nullptr) return {};
  *header = {tag, size};
  process_records.commit(size);
  return {header + 1, &process_records.block()};
}

void sonde_runtime_retire(Block* block) {
  process_records = {};  // it may be the one that was being filled
  block->is_retired = true;
}

void sonde_runtime_expect_many_paths() { expect_many_paths(); }

bool sonde_runtime_are_trees_large() { return are_trees_large(); }

bool sonde_runtime_is_measuring() { return is_measuring(); }

std::uint64_t sonde_runtime_active_ns() {
  const std::uint64_t now = now_ns();
  return now - process.paused_wall.total(now);
}

Instant sonde_runtime_now() {
  static constinit thread_local QuickClock clock;
  // A pause began at a true reading, which the quick clock may be a little behind.
  const std::uint64_t now = paused.load(std::memory_order_relaxed) ? now_ns() : clock.now_ns();
  return {process.epoch_ns + now, now - process.paused_wall.total(now)};
}

void sonde_runtime_note_windows(std::uint64_t total_ns, std::uint64_t from_ns, std::uint64_t to_ns) {
  process.windows_ns = total_ns;
  process.window_from_ns = from_ns - process.epoch_ns;
  const std::uint64_t end_ns = to_ns - process.epoch_ns;
  if (process.window_to_ns.exchange(end_ns) != end_ns && process.slowdown > 1) ring_helper();
}
