#include "hpcrun-like/runtime/plugins.hpp"

#include "hpcrun-like/handler/definitions.hpp"
#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/handler/wait.hpp"
#include "hpcrun-like/runtime/settings.hpp"

namespace sonde::runtime {
namespace {

SondeHooks all_hooks[16];
std::size_t hooks_count = 0;

}  // namespace

void start_plugins() {
  for (unsigned nth = 0; const char* path = setting("plugin", nth); ++nth) {
    void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      Text<512> message;
      warn(message.assign("going on without a plug-in: ", dlerror()).view());
    } else if (void* start = find_symbol(library, "sonde_plugin_start")) {
      reinterpret_cast<void (*)()>(start)();
    }
  }
}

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

const char* sonde_runtime_setting(const char* key, unsigned nth) { return setting(key, nth); }

void sonde_runtime_warn(const char* message) { warn(message); }

std::uint32_t sonde_runtime_define_metric(const char* name, const char* event, std::uint64_t per_unit,
                                          std::uint32_t flags) {
  return define_metric(name, event, per_unit, flags);
}

std::uint32_t sonde_runtime_define_table(const char* name, const char* columns) {
  return define_table(name, columns);
}

void sonde_runtime_mark_multiplexed(std::uint32_t metric) { mark_multiplexed(metric); }

Thread* sonde_runtime_enter() { return enter_runtime(); }

void sonde_runtime_leave(Thread* thread) { leave_runtime(*thread); }

Profile* sonde_runtime_profile_of(Thread* thread) { return &thread->profile; }

Item sonde_runtime_here(Thread* thread, const PathEnd& end) {
  if (!thread->profile.is_open()) await_file();
  return place_caller(*thread, end);
}

Item sonde_runtime_region(Thread* thread) {
  await_file();
  return thread->regions.innermost(thread->profile, origin_item(*thread));
}

void sonde_runtime_charge(Profile* profile, Item item, std::uint32_t metric, std::uint64_t amount) {
  if (profile->charge(item, metric, amount) && !process.has_data) process.has_data = true;
}

std::uint64_t* sonde_runtime_add_row(Profile* profile, std::uint32_t table, const std::uint64_t* numbers,
                                     std::size_t number_count, const char* texts, std::size_t texts_size) {
  await_file();
  return profile->add_row(table, {numbers, number_count}, {texts, texts_size});
}

std::uint64_t* sonde_runtime_find_row(Profile* profile, std::uint32_t table, const std::uint64_t* keys,
                                      std::size_t key_count, std::size_t number_count, const char* texts,
                                      std::size_t texts_size) {
  if (!profile->is_open()) await_file();
  return profile->find_row(table, {keys, key_count}, number_count, {texts, texts_size});
}

std::uint64_t* sonde_runtime_counter(Profile* profile, Item item, std::uint32_t metric) {
  if (!process.has_data) process.has_data = true;
  return profile->counter(item, metric);
}

void* sonde_runtime_notes_on(Profile* profile, Item item) { return profile->notes_on(item); }

std::uint32_t sonde_runtime_profile_id(Profile* profile) { return profile->id(); }

Item sonde_runtime_link(Profile* profile, std::uint32_t owner, Item item) {
  return profile->link(owner, item);
}

bool sonde_runtime_is_measuring() { return is_measuring(); }

std::uint64_t sonde_runtime_active_ns() {
  const std::uint64_t now = now_ns();
  return now - process.paused_wall.total(now);
}

std::uint64_t sonde_runtime_begin_wait(const void* callee) {
  return __builtin_bit_cast(std::uint64_t, begin_wait(reinterpret_cast<sonde::unwind::Address>(callee)));
}

void sonde_runtime_end_wait(std::uint64_t token) { end_wait(__builtin_bit_cast(OuterWait, token)); }
