// Defining a function of the C library's, and reaching the definition that it hides.
#pragma once

#include <dlfcn.h>

#include <cstddef>

#define SONDE_EXPORT extern "C" __attribute__((visibility("default")))

namespace sonde::runtime {

template <std::size_t Size>
struct SymbolName {
  consteval SymbolName(const char (&name)[Size]) {
    for (std::size_t i = 0; i < Size; ++i) letters[i] = name[i];
  }

  char letters[Size] = {};
};

// Null if there is none. It leaves no error behind for the program's own call of dlerror.
inline void* find_symbol(void* library, const char* name) {
  void* address = dlsym(library, name);
  if (address == nullptr) dlerror();
  return address;
}

template <SymbolName Name>
class NextSymbol {
 public:
  // Another library's constructor may call before this one's have run.
  static void* address() { return found_at_load_ != nullptr ? found_at_load_ : find(); }

 private:
  static void* find() { return find_symbol(RTLD_NEXT, Name.letters); }

  // dlsym takes a lock, so it must not wait until a signal handler or the child of a fork calls.
  static inline void* found_at_load_ = find();
};

}  // namespace sonde::runtime

#define SONDE_NEXT(name) reinterpret_cast<decltype(&::name)>(::sonde::runtime::NextSymbol<#name>::address())
