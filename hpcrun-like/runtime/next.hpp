// Defining a function of the C library's, and reaching the definition that it hides.
#pragma once

#include <dlfcn.h>

#include <cerrno>
#include <cstddef>

#define SONDE_EXPORT extern "C" __attribute__((visibility("default")))

// Programs look for functions that their libraries may lack, with a weak reference or with dlsym, and must
// not find Sonde's instead. So such a function is exported under its library's version alone, and not as the
// default. The loader gives that only to a program which was linked against the real function. With "SONDE",
// the first version, it also gives it to references without one, but still not to dlsym.
#define SONDE_ONLY_AS(name, version) asm(".symver " #name ", " #name "@" version ", remove");
#define SONDE_ALSO_AS(name, version) asm(".symver " #name ", " #name "@" version);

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

inline long fail_as_absent() {
  errno = ENOSYS;
  return -1;
}

template <SymbolName Name>
class NextSymbol {
 public:
  // Another library's constructor may call before this one's have run.
  static void* address() { return found_at_load_ != nullptr ? found_at_load_ : find(); }

  // Never null. A weak reference may name a version that the C library in use does not have.
  static void* function() {
    void* found = address();
    return found != nullptr ? found : reinterpret_cast<void*>(&fail_as_absent);
  }

 private:
  static void* find() { return find_symbol(RTLD_NEXT, Name.letters); }

  // dlsym takes a lock, so it must not wait until a signal handler or the child of a fork calls.
  static inline void* found_at_load_ = find();
};

}  // namespace sonde::runtime

#define SONDE_NEXT(name) reinterpret_cast<decltype(&::name)>(::sonde::runtime::NextSymbol<#name>::function())
