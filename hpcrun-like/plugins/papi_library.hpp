// PAPI, loaded when it is asked for.
#pragma once

#include <dlfcn.h>
#include <papi.h>

#include <initializer_list>

namespace sonde {

inline void* papi_handle = nullptr;

// The file that the build found comes first: PAPI refuses a caller built for another version.
inline void* open_papi(int flags) {
  for (const char* name : {SONDE_PAPI_LIBRARY, "libpapi.so"}) {
    if (void* handle = dlopen(name, RTLD_NOW | RTLD_LOCAL | flags)) return handle;
    dlerror();
  }
  return nullptr;
}

}  // namespace sonde

#define PAPI(name) reinterpret_cast<decltype(&PAPI_##name)>(dlsym(::sonde::papi_handle, "PAPI_" #name))
