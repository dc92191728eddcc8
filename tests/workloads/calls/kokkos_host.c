/* Loads a tool as Kokkos 4 does, and prints what real Kokkos would not show: the fences that the tool causes.
 * Debian has only Kokkos 3.4. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>

#include "cases.h"

struct settings {
  bool requires_global_fencing;
  bool reserved[255];
};

struct actions {
  void (*fence)(uint32_t);
  void (*reserved[31])(void);
};

static void* tool;
static struct settings settings = {true, {false}};

static void fence(uint32_t device) { printf("fence %u\n", device); }

static void* find(const char* name, bool is_fenced) {
  void* function = dlsym(tool, name);
  if (function && is_fenced && settings.requires_global_fencing) fence(0);
  return function;
}

#define TELL(name, is_fenced, parameters, ...)                 \
  {                                                            \
    void* function = find("kokkosp_" #name, is_fenced);        \
    if (function) ((void(*) parameters)function)(__VA_ARGS__); \
  }

int main(void) {
  const char *list = getenv("KOKKOS_TOOLS_LIBS"), *old_list = getenv("KOKKOS_PROFILE_LIBRARY");
  CHECK(list && (!old_list || strcmp(list, old_list) == 0));
  char first[4096];
  snprintf(first, sizeof first, "%.*s", (int)strcspn(list, ";"), list);
  tool = dlopen(first, RTLD_NOW | RTLD_GLOBAL);
  CHECK(tool && !dlsym(tool, "kokkosp_request_values"));
  const struct actions actions = {fence, {NULL}};
  uint64_t kernel = 0;
  TELL(init_library, false, (int, uint64_t, uint32_t, void*), 0, 20240906, 0, NULL)
  TELL(request_tool_settings, false, (uint32_t, struct settings*), 1, &settings)
  TELL(provide_tool_programming_interface, false, (uint32_t, struct actions), 1, actions)
  TELL(push_profile_region, true, (const char*), "region")
  TELL(begin_parallel_for, true, (const char*, uint32_t, uint64_t*), "kernel", 7, &kernel)
  TELL(end_parallel_for, true, (uint64_t), kernel)
  TELL(pop_profile_region, true, (void), )
  TELL(finalize_library, false, (void), )
  return 0;
}
