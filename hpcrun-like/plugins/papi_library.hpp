// PAPI, loaded when it is asked for.
#pragma once

#include <dlfcn.h>
#include <papi.h>

#include <cstdio>

namespace sonde {

inline void* papi_handle = nullptr;
inline int papi_version = PAPI_VER_CURRENT;  // PAPI refuses a caller that names another version than its own.

// The file that a source build found comes first, then the site's, then the copy in a package. Within a major
// version PAPI only appends to the structures that Sonde reads, so an earlier minor version will do.
inline void* open_papi(int flags) {
  const auto open = [flags](const char* name, int version) {
    void* handle = *name != 0 ? dlopen(name, RTLD_NOW | RTLD_LOCAL | flags) : nullptr;
    if (handle == nullptr) dlerror();
    papi_version = version;
    return handle;
  };
  if (void* handle = open(SONDE_PAPI_LIBRARY, PAPI_VER_CURRENT)) return handle;
  constexpr int major = PAPI_VERSION_MAJOR(PAPI_VERSION);
  for (int minor = PAPI_VERSION_MINOR(PAPI_VERSION); minor >= 0; --minor) {
    char name[32];
    std::snprintf(name, sizeof name, "libpapi.so.%d.%d", major, minor);
    if (void* handle = open(name, PAPI_VERSION_NUMBER(major, minor, 0, 0))) return handle;
  }
  return open("libsonde-bundled-papi.so.0", PAPI_VER_CURRENT);
}

}  // namespace sonde

#define PAPI(name) reinterpret_cast<decltype(&PAPI_##name)>(dlsym(::sonde::papi_handle, "PAPI_" #name))
