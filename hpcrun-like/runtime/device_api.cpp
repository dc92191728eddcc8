#include "hpcrun-like/runtime/device_api.hpp"

#include "hpcrun-like/handler/thread_states.hpp"
#include "hpcrun-like/handler/walk.hpp"
#include "hpcrun-like/helper/helper.hpp"
#include "hpcrun-like/helper/kept_binaries.hpp"
#include "hpcrun-like/runtime/lifetime.hpp"
#include "hpcrun-like/store/notes.hpp"
#include "hpcrun-like/store/process.hpp"

using namespace sonde;
using namespace sonde::runtime;

void sonde_runtime_start() { start_runtime(); }

void sonde_runtime_observe(const Observer* wanted) { observer = wanted; }

std::uint64_t sonde_runtime_now_ns() { return now_ns(); }

void sonde_runtime_note(const char* message) { add_note(message); }

bool sonde_runtime_speaks_for_job() { return configuration.rank == 0; }

Profile* sonde_runtime_add_stream(std::uint32_t device, std::uint32_t context, std::uint32_t number) {
  auto* profile = static_cast<Profile*>(map_memory(sizeof(Profile)));
  if (profile != nullptr)
    profile->reset(next_profile_id(), {measurement::ProfileKind::gpu_stream, number, device, context});
  return profile;
}

Item sonde_runtime_add_node(Profile* profile, Item parent, measurement::NodeKind kind,
                            std::uint32_t reference, std::uint64_t address) {
  return profile->child(parent, kind, reference, address);
}

void sonde_runtime_trace(Profile* profile, std::uint64_t time_ns, Item item) {
  profile->change_to(time_ns, item);
  if (configuration.traced) profile->trace(time_ns, item);
}

std::uint32_t sonde_runtime_name_frame(const char* text) { return define_name(text, "", 0); }

std::uint32_t sonde_runtime_keep_binary(const char* folder, const char* name, const void* bytes,
                                        std::size_t size) {
  PathText path;
  path.assign(folder, "/", name);
  bool is_saved = false;
  // Nothing tells which binary a GPU's code came from, or who may read that.
  on_helper([&] { is_saved = save_once(path.view(), {static_cast<const char*>(bytes), size}, 0600); });
  if (!is_saved) return no_id;
  return define_module(hash_text(path.view()),
                       {measurement::RecordTag::module, measurement::ModuleRecord{}, {path.view(), "", ""}});
}

std::uint32_t sonde_runtime_module_of(Thread* thread, const void* code) {
  return id_of_module_at(*thread, code);
}
