// C++'s operators, for allocators such as jemalloc and tcmalloc, whose own do not call malloc and free. Other
// programs get the plug-in without this file.
#include <atomic>
#include <cstdint>

#include "hpcrun-like/plugins/memory/blocks.hpp"
#include "hpcrun-like/runtime/libraries.hpp"

namespace sonde::runtime::memory {
namespace {

// After the size or the address come at most two words: a size, an alignment, or std::nothrow.
using Word = std::uintptr_t;

// A child process need not have the allocator, and may load the C++ library only with an extension module.
template <SymbolName Name>
void* next_operator() {
  static constinit std::atomic<void*> found = nullptr;
  if (found == nullptr) found = find_symbol(RTLD_NEXT, Name.letters);
  if (found == nullptr) found = find_symbol(open_any_that_finds(Name.letters), Name.letters);
  return found;
}

template <SymbolName Name>
void* allocate(std::size_t size, Word second, Word third) {
  void* function = next_operator<Name>();
  const Sampler before = sampler;
  void* address = reinterpret_cast<void* (*)(std::size_t, Word, Word)>(function)(size, second, third);
  // Some operators do end in another function that is counted.
  if (sampler == before && !is_skipped(size)) note_allocation(address, size, function);
  return address;
}

template <SymbolName Name>
void release(void* address, Word second, Word third) {
  if (may_be_followed(address)) note_free(address);
  reinterpret_cast<void (*)(void*, Word, Word)>(next_operator<Name>())(address, second, third);
}

}  // namespace

#define NEW(name)                                                     \
  SONDE_EXPORT void* sonde##name(std::size_t, Word, Word) asm(#name); \
  void* sonde##name(std::size_t size, Word second, Word third) {      \
    return allocate<#name>(size, second, third);                      \
  }

#define DELETE(name)                                           \
  SONDE_EXPORT void sonde##name(void*, Word, Word) asm(#name); \
  void sonde##name(void* address, Word second, Word third) { release<#name>(address, second, third); }

// clang-format off
NEW(_Znwm) NEW(_ZnwmRKSt9nothrow_t) NEW(_ZnwmSt11align_val_t) NEW(_ZnwmSt11align_val_tRKSt9nothrow_t)
NEW(_Znam) NEW(_ZnamRKSt9nothrow_t) NEW(_ZnamSt11align_val_t) NEW(_ZnamSt11align_val_tRKSt9nothrow_t)

DELETE(_ZdlPv) DELETE(_ZdlPvm) DELETE(_ZdlPvRKSt9nothrow_t)
DELETE(_ZdlPvSt11align_val_t) DELETE(_ZdlPvmSt11align_val_t) DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t)
DELETE(_ZdaPv) DELETE(_ZdaPvm) DELETE(_ZdaPvRKSt9nothrow_t)
DELETE(_ZdaPvSt11align_val_t) DELETE(_ZdaPvmSt11align_val_t) DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t)
// clang-format on

}  // namespace sonde::runtime::memory
