/* Sonde's interface for programs, in C and C++.
 *
 * These functions do nothing when the program runs without Sonde, and there is no library to link
 * (but for -ldl, with a glibc older than 2.34).
 */
#ifndef SONDE_H
#define SONDE_H

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

/* NOLINTBEGIN(modernize-use-nullptr): this is C as well */

typedef void (*sonde_function_)(void);

/* Looks for a function of the runtime once. `cache` starts as 0. */
static __attribute__((unused)) sonde_function_ sonde_find_(const char* name, void** cache) {
  void* address = __atomic_load_n(cache, __ATOMIC_RELAXED);
  sonde_function_ function = NULL;
  if (address == NULL) {
    address = dlsym(NULL, name);
    if (address == NULL) {
      dlerror();
      address = (void*)cache;
    }
    __atomic_store_n(cache, address, __ATOMIC_RELAXED);
  }
  if (address != (void*)cache) memcpy((void*)&function, (void*)&address, sizeof function);
  return function;
}

/* Switches measurement on, for all threads. `sonde run -ds` starts with it off. Calls do not nest. */
static __attribute__((unused)) void sonde_start(void) {
  static void* cache;
  const sonde_function_ function = sonde_find_("sonde_api_start", &cache);
  if (function != NULL) function();
}

static __attribute__((unused)) void sonde_stop(void) {
  static void* cache;
  const sonde_function_ function = sonde_find_("sonde_api_stop", &cache);
  if (function != NULL) function();
}

/* 1 if the program runs under Sonde and measurement is on. */
static __attribute__((unused)) int sonde_is_active(void) {
  static void* cache;
  const sonde_function_ function = sonde_find_("sonde_api_is_active", &cache);
  return function != NULL ? ((int (*)(void))function)() : 0;
}

/* Puts `name` into this thread's call paths until the matching sonde_region_end. Regions nest. */
static __attribute__((unused, noinline)) void sonde_region_begin(const char* name) {
  static void* cache;
  const sonde_function_ function = sonde_find_("sonde_api_region_begin", &cache);
  if (name == NULL) name = "";
  if (function != NULL) ((void (*)(const char*, size_t, unsigned))function)(name, strlen(name), 1);
  __asm__ volatile(""); /* keeps this frame, which the 1 stands for */
}

static __attribute__((unused)) void sonde_region_end(void) {
  static void* cache;
  const sonde_function_ function = sonde_find_("sonde_api_region_end", &cache);
  if (function != NULL) function();
}

/* NOLINTEND(modernize-use-nullptr) */

#ifdef __cplusplus
namespace sonde {

/* A region that lasts as long as the object. */
class Region {
 public:
  __attribute__((always_inline)) explicit Region(const char* name) { sonde_region_begin(name); }
  ~Region() { sonde_region_end(); }

 private:
  Region(const Region&);
  Region& operator=(const Region&);
};

}  // namespace sonde
#endif

#endif
