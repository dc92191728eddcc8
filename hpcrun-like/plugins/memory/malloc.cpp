// The C library's allocation functions. The C++ library's `new` and Fortran's `allocate` end in these.
#include <malloc.h>

#include <cstdlib>

#include "hpcrun-like/plugins/memory/blocks.hpp"
#include "hpcrun-like/runtime/next.hpp"

namespace sonde::runtime::memory {
namespace {

constinit thread_local bool is_looking_up = false;

// The loader allocates before any constructor has run, so each function is looked up by its first call.
template <SymbolName Name, class Result, class... Arguments>
struct Hidden {
  using Function = Result (*)(Arguments...);

  static Result look_up_and_call(Arguments... arguments) {
    // An older dlsym allocates, and does without if that fails.
    if (is_looking_up) return Result();
    is_looking_up = true;
    function = reinterpret_cast<Function>(dlsym(RTLD_NEXT, Name.letters));
    is_looking_up = false;
    return function(arguments...);
  }

  static inline constinit Function function = &look_up_and_call;
};

using std::size_t;
constexpr auto& next_malloc = Hidden<"malloc", void*, size_t>::function;
constexpr auto& next_calloc = Hidden<"calloc", void*, size_t, size_t>::function;
constexpr auto& next_realloc = Hidden<"realloc", void*, void*, size_t>::function;
constexpr auto& next_aligned_alloc = Hidden<"aligned_alloc", void*, size_t, size_t>::function;
constexpr auto& next_memalign = Hidden<"memalign", void*, size_t, size_t>::function;
constexpr auto& next_posix_memalign = Hidden<"posix_memalign", int, void**, size_t, size_t>::function;
constexpr auto& next_valloc = Hidden<"valloc", void*, size_t>::function;
constexpr auto& next_pvalloc = Hidden<"pvalloc", void*, size_t>::function;
constexpr auto& next_free = Hidden<"free", void, void*>::function;

// It reads the variable after the call, which may have been the first.
template <class Function, class... Arguments>
[[gnu::noinline]] void* allocate_followed(std::size_t size, Function* const& function,
                                          Arguments... arguments) {
  void* address = function(arguments...);
  note_allocation(address, size, reinterpret_cast<const void*>(function));
  return address;
}

template <class Function, class... Arguments>
void* allocate(std::size_t size, Function* const& function, Arguments... arguments) {
  if (is_skipped(size)) [[likely]] {
    return function(arguments...);
  }
  return allocate_followed(size, function, arguments...);
}

[[gnu::noinline]] void free_followed(void* address) {
  note_free(address);
  next_free(address);
}

}  // namespace
}  // namespace sonde::runtime::memory

using namespace sonde::runtime::memory;

SONDE_EXPORT void* malloc(std::size_t size) noexcept { return allocate(size, next_malloc, size); }

SONDE_EXPORT void* calloc(std::size_t count, std::size_t size) noexcept {
  return allocate(count * size, next_calloc, count, size);
}

SONDE_EXPORT void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return allocate(size, next_aligned_alloc, alignment, size);
}

SONDE_EXPORT void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return allocate(size, next_memalign, alignment, size);
}

SONDE_EXPORT void* valloc(std::size_t size) noexcept { return allocate(size, next_valloc, size); }

SONDE_EXPORT void* pvalloc(std::size_t size) noexcept { return allocate(size, next_pvalloc, size); }

SONDE_EXPORT int posix_memalign(void** address, std::size_t alignment, std::size_t size) noexcept {
  const int error = next_posix_memalign(address, alignment, size);
  if (error == 0 && !is_skipped(size))
    note_allocation(*address, size, reinterpret_cast<const void*>(next_posix_memalign));
  return error;
}

// It counts as freeing the old block and allocating the new one. The C library's reallocarray calls it.
SONDE_EXPORT void* realloc(void* old_address, std::size_t size) noexcept {
  const Block old = may_be_followed(old_address) ? set_aside(old_address) : Block{};
  void* address = next_realloc(old_address, size);
  if (address == nullptr && size > 0) {
    put_back(old_address, old);
    return nullptr;
  }
  if (old.site != nullptr) note_free(old);
  if (!is_skipped(size)) note_allocation(address, size, reinterpret_cast<const void*>(next_realloc));
  return address;
}

SONDE_EXPORT void free(void* address) noexcept {
  if (may_be_followed(address)) [[unlikely]] {
    return free_followed(address);
  }
  next_free(address);
}
