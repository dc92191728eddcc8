#include "hpcrun-like/runtime/gomp_binding.hpp"

#include "hpcrun-like/base/system.hpp"
#include "hpcrun-like/handler/modules.hpp"
#include "hpcrun-like/runtime/barriers.hpp"
#include "hpcrun-like/runtime/libraries.hpp"
#include "hpcrun-like/runtime/relocations.hpp"

namespace sonde::runtime {
namespace {

constexpr char telling_symbol[] = "GOMP_parallel";

// The code of one binary. Bindings are only added, so they are read without a lock.
struct Binding {
  std::span<const char> code;
  std::atomic<std::uint64_t> unloads;  // it holds while the count of them is this
  std::atomic<GompLibrary*> library;
  Binding* next;
  GompLibrary first_library;
};

std::atomic<Binding*> bindings = nullptr;

// An OpenMP function that the loader has given this binary and would not give the program, or null.
const void* find_private_binding(const dl_phdr_info& binary) {
  const dl_phdr_info sonde = library_at(&bindings);
  const Reference found = find_reference(binary, [&](const Reference& reference) {
    const std::string_view name = reference.name;
    if (!name.starts_with("omp_") && !name.starts_with("GOMP_")) return false;
    const void* bound = *reference.slot;
    return bound != nullptr && segment_at(binary, bound).empty() && segment_at(sonde, bound).empty() &&
           bound != find_symbol(RTLD_DEFAULT, reference.name);
  });
  return found.name != nullptr ? *found.slot : nullptr;
}

// In the order in which the loader would have looked.
void* open_runtime_of(const dl_phdr_info& binary) {
  const void* code = find_private_binding(binary);
  if (void* handle = code != nullptr ? open_if_it_finds(library_at(code), telling_symbol) : nullptr)
    return handle;
  if (find_symbol(RTLD_NEXT, telling_symbol) != nullptr) return RTLD_NEXT;
  void* user = open_if_it_finds(binary, telling_symbol);
  if (user == nullptr && (user = open_any_that_finds(telling_symbol)) == nullptr) return nullptr;
  // Only the runtime is kept loaded, so that the program can still unload its own library.
  void* handle = open_if_it_finds(library_at(find_symbol(user, telling_symbol)), telling_symbol);
  SONDE_NEXT(dlclose)(user);
  return handle;
}

[[gnu::noinline]] GompLibrary* bind(const void* body) {
  const dl_phdr_info binary = library_at(body);
  void* handle = open_runtime_of(binary);
  if (handle == nullptr) return nullptr;
  const std::span<const char> own_code = segment_at(binary, body);
  const std::span<const char> code =
      own_code.empty() ? std::span(static_cast<const char*>(body), 1) : own_code;
  GompLibrary* library = nullptr;
  Binding* same = nullptr;
  for (Binding* known = bindings; known != nullptr; known = known->next) {
    if (known->first_library.handle == handle) library = &known->first_library;
    if (known->code.data() == code.data() && known->code.size() == code.size()) same = known;
  }
  if (same != nullptr && library != nullptr) {
    same->library = library;
    same->unloads = unload_count();
    return library;
  }
  auto* added = static_cast<Binding*>(map_memory(sizeof(Binding)));
  if (added == nullptr) return library;
  if (library == nullptr) {
    library = &added->first_library;
    library->handle = handle;
    const void* native = find_symbol(handle, "__kmpc_fork_call");
    library->has_ompt = !segment_at(library_at(find_symbol(handle, telling_symbol)), native).empty();
    library->team_size = reinterpret_cast<int (*)()>(find_symbol(handle, "omp_get_num_threads"));
  }
  added->code = code;
  added->unloads = unload_count();
  added->library = library;
  added->next = bindings;
  while (!bindings.compare_exchange_weak(added->next, added)) {
  }
  return library;
}

}  // namespace

GompLibrary* gomp_library_for(const void* body) {
  const std::uint64_t unloads = unload_count();
  for (const Binding* known = bindings; known != nullptr; known = known->next) {
    const std::size_t offset =
        reinterpret_cast<std::uintptr_t>(body) - reinterpret_cast<std::uintptr_t>(known->code.data());
    if (offset < known->code.size() && known->unloads == unloads) return known->library;
  }
  GompLibrary* library = bind(body);
  if (library != nullptr && !library->has_ompt) watch_gomp_barriers(body, library->handle);
  return library;
}

}  // namespace sonde::runtime
