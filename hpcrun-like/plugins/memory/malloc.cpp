// The C library's allocation functions. The C++ library's `new` and Fortran's `allocate` end in these.
#include <malloc.h>

#include <cstdlib>

#include "hpcrun-like/plugins/memory/blocks.hpp"
#include "hpcrun-like/runtime/libraries.hpp"

namespace sonde::runtime::memory {
namespace {

constinit thread_local bool is_looking_up = false;

void look_up_all();

// The loader allocates before any constructor has run, so the functions are looked up by the first call.
template <SymbolName Name, class Result, class... Arguments>
struct Hidden {
  using Function = Result (*)(Arguments...);

  static Result look_up_and_call(Arguments... arguments) {
    // An older dlsym allocates, and does without if that fails.
    if (is_looking_up) return Result();
    is_looking_up = true;
    look_up_all();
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

template <class Function>
void look_up(Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

// At once, since a later first call may come from dlerror, whose state dlsym would free.
void look_up_all() {
  look_up(next_malloc, "malloc");
  look_up(next_calloc, "calloc");
  look_up(next_realloc, "realloc");
  look_up(next_free, "free");
  look_up(next_aligned_alloc, "aligned_alloc");
  look_up(next_memalign, "memalign");
  look_up(next_posix_memalign, "posix_memalign");
  look_up(next_valloc, "valloc");
  look_up(next_pvalloc, "pvalloc");
}

// Until it is known, nothing is measured yet, and any caller may be the loader.
constinit std::uintptr_t loader_begin = 0;
constinit std::uintptr_t loader_size = UINTPTR_MAX;

[[gnu::constructor]] void find_loader() {
  const auto* inside = reinterpret_cast<const void*>(_r_debug.r_brk);
  const std::span<const char> code = segment_at(library_at(inside), inside);
  loader_begin = reinterpret_cast<std::uintptr_t>(code.data());
  loader_size = code.size();
}

// LeakSanitizer excuses the loader's blocks by their caller, so those calls are passed on by a jump.
[[gnu::always_inline]] inline bool is_called_by_loader() {
  const auto caller = reinterpret_cast<std::uintptr_t>(__builtin_return_address(0));
  return caller - loader_begin < loader_size;
}

// It reads the variable after the call, which may have been the first.
template <class Function, class... Arguments>
[[gnu::noinline]] void* allocate_followed(std::size_t size, Function* const& function,
                                          Arguments... arguments) {
  void* address = function(arguments...);
  note_allocation(address, size, reinterpret_cast<const void*>(function));
  return address;
}

template <class Function, class... Arguments>
[[gnu::always_inline]] inline void* allocate(std::size_t size, Function* const& function,
                                             Arguments... arguments) {
  if (is_skipped(size) || is_called_by_loader()) [[likely]] {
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
  if (is_called_by_loader() && !may_be_followed(old_address)) return next_realloc(old_address, size);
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
