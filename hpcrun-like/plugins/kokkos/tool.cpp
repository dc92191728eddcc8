// -e KOKKOS: the functions that Kokkos looks for in a tool. Kokkos loads this library itself, when it starts.
//
// Kokkos loads only one tool, so each event is passed on to the one that the user had set. That tool gets the
// fences that it would have got alone, and there are no others.
#include <atomic>
#include <cstring>

#include "hpcrun-like/arch/instruction.hpp"
#include "hpcrun-like/base/text.hpp"
#include "hpcrun-like/plugins/kokkos/interface.hpp"
#include "hpcrun-like/plugins/kokkos/records.hpp"
#include "hpcrun-like/runtime/plugin_api.hpp"

namespace sonde::runtime::kokkos {
namespace {

void* users_tool = nullptr;
bool users_tool_wants_fences = false;
void (*fence)(std::uint32_t device) = nullptr;

[[gnu::constructor]] void load() {
  define_records();
  const char* path = sonde_runtime_setting(Setting::kokkos_tool, 0);
  if (path == nullptr || (users_tool = dlopen(path, RTLD_NOW | RTLD_GLOBAL)) != nullptr) return;
  Text<1024> message;
  sonde_runtime_warn(message.assign("going on without your Kokkos tool: ", dlerror()).c_str());
}

void* find_in_users_tool(const char* name) {
  return users_tool != nullptr ? find_symbol(users_tool, name) : nullptr;
}

enum class Fenced : bool { no, yes };

template <SymbolName Name, Fenced Fence = Fenced::no, class... Arguments>
void pass_on(Arguments... arguments) {
  if (users_tool == nullptr) return;
  static constinit std::atomic<void*> found = &users_tool;  // until it has been looked for
  if (found == &users_tool) found = find_in_users_tool(Name.letters);
  if (found == nullptr) return;
  if (Fence == Fenced::yes && users_tool_wants_fences && fence != nullptr) fence(0);
  reinterpret_cast<void (*)(Arguments...)>(found.load())(arguments...);
}

std::string_view text_of(const char* text) { return text != nullptr ? text : ""; }

Buffer buffer_of(const SpaceHandle& space, const char* label) {
  return {{space.name, strnlen(space.name, sizeof space.name)}, text_of(label)};
}

// Kokkos calls through a pointer, from a function that is of no interest. If that call has been made a jump,
// the return address follows the program's own direct call.
unsigned helper_frames(const void* return_address) {
  return arch::follows_direct_call(return_address) ? 0 : 1;
}

}  // namespace

SONDE_EXPORT void kokkosp_init_library(int sequence, std::uint64_t version, std::uint32_t device_count,
                                       void* devices) {
  begin_records();
  pass_on<"kokkosp_init_library">(sequence + 1, version, device_count, devices);
}

SONDE_EXPORT void kokkosp_request_tool_settings(std::uint32_t count, ToolSettings* settings) {
  pass_on<"kokkosp_request_tool_settings">(count, settings);
  users_tool_wants_fences = settings->requires_global_fencing;
  settings->requires_global_fencing = false;
}

SONDE_EXPORT void kokkosp_provide_tool_programming_interface(std::uint32_t count, ToolActions actions) {
  fence = actions.fence;
  pass_on<"kokkosp_provide_tool_programming_interface">(count, actions);
}

#define KERNEL(kind)                                                                                       \
  SONDE_EXPORT void kokkosp_begin_##kind(const char* label, std::uint32_t device, std::uint64_t* kernel) { \
    pass_on<"kokkosp_begin_" #kind, Fenced::yes>(label, device, kernel);                                   \
    begin_kernel(text_of(label), #kind, helper_frames(__builtin_return_address(0)));                       \
  }                                                                                                        \
  SONDE_EXPORT void kokkosp_end_##kind(std::uint64_t kernel) {                                             \
    pass_on<"kokkosp_end_" #kind, Fenced::yes>(kernel);                                                    \
    end_kernel();                                                                                          \
  }

KERNEL(parallel_for)
KERNEL(parallel_reduce)
KERNEL(parallel_scan)

SONDE_EXPORT void kokkosp_push_profile_region(const char* name) {
  pass_on<"kokkosp_push_profile_region", Fenced::yes>(name);
  begin_region(text_of(name), helper_frames(__builtin_return_address(0)));
}

SONDE_EXPORT void kokkosp_pop_profile_region() {
  pass_on<"kokkosp_pop_profile_region", Fenced::yes>();
  end_region();
}

SONDE_EXPORT void kokkosp_allocate_data(SpaceHandle space, const char* label, const void* address,
                                        std::uint64_t bytes) {
  allocate(buffer_of(space, label), address, bytes);
  pass_on<"kokkosp_allocate_data">(space, label, address, bytes);
}

SONDE_EXPORT void kokkosp_deallocate_data(SpaceHandle space, const char* label, const void* address,
                                          std::uint64_t bytes) {
  deallocate(buffer_of(space, label), address, bytes);
  pass_on<"kokkosp_deallocate_data">(space, label, address, bytes);
}

SONDE_EXPORT void kokkosp_begin_deep_copy(SpaceHandle to_space, const char* to_label, const void* to,
                                          SpaceHandle from_space, const char* from_label, const void* from,
                                          std::uint64_t bytes) {
  pass_on<"kokkosp_begin_deep_copy">(to_space, to_label, to, from_space, from_label, from, bytes);
  begin_copy(buffer_of(from_space, from_label), buffer_of(to_space, to_label), bytes);
}

SONDE_EXPORT void kokkosp_end_deep_copy() {
  end_copy();
  pass_on<"kokkosp_end_deep_copy">();
}

// Kokkos behaves differently for a tool that has some of the other functions, such as those for tuning. So
// each is an indirect function, for which dlsym finds the user's tool's, or none.
#define USERS_OWN(name)                                                        \
  extern "C" [[gnu::used]] auto find_##name()->void (*)() {                    \
    return reinterpret_cast<void (*)()>(find_in_users_tool("kokkosp_" #name)); \
  }                                                                            \
  SONDE_EXPORT [[gnu::ifunc("find_" #name)]] void kokkosp_##name();

// clang-format off
USERS_OWN(finalize_library) USERS_OWN(parse_args) USERS_OWN(print_help) USERS_OWN(declare_metadata)
USERS_OWN(begin_fence) USERS_OWN(end_fence) USERS_OWN(profile_event)
USERS_OWN(create_profile_section) USERS_OWN(destroy_profile_section)
USERS_OWN(start_profile_section) USERS_OWN(stop_profile_section)
USERS_OWN(dual_view_sync) USERS_OWN(dual_view_modify)
USERS_OWN(declare_input_type) USERS_OWN(declare_output_type) USERS_OWN(request_values)
USERS_OWN(begin_context) USERS_OWN(end_context) USERS_OWN(declare_optimization_goal)
// clang-format on

}  // namespace sonde::runtime::kokkos
