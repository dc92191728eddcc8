#include "hpcrun-like/runtime/gomp_binding.hpp"

#include "hpcrun-like/handler/modules.hpp"
#include "hpcrun-like/handler/system.hpp"
#include "hpcrun-like/runtime/libraries.hpp"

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

ElfW(Addr) dynamic_entry(const dl_phdr_info& binary, ElfW(Sxword) tag) {
  for (const ElfW(Phdr) & segment : std::span(binary.dlpi_phdr, binary.dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    for (auto* entry = reinterpret_cast<const ElfW(Dyn)*>(binary.dlpi_addr + segment.p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
  }
  return 0;
}

// An OpenMP function that the loader has given this binary and would not give the program, or null.
const void* find_private_binding(const dl_phdr_info& binary) {
  // The loader relocates these entries only if it can write them.
  const auto address = [&](ElfW(Sxword) tag) {
    const ElfW(Addr) value = dynamic_entry(binary, tag);
    return value < binary.dlpi_addr ? value + binary.dlpi_addr : value;
  };
  const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(address(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(address(DT_STRTAB));
  for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
    for (const ElfW(Rela) & relocation : std::span(reinterpret_cast<const ElfW(Rela)*>(address(table)),
                                                   dynamic_entry(binary, size) / sizeof(ElfW(Rela)))) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
      const char* symbol = names + symbols[ELF64_R_SYM(relocation.r_info)].st_name;
      const std::string_view name = symbol;
      if (!name.starts_with("omp_") && !name.starts_with("GOMP_")) continue;
      const void* bound = *reinterpret_cast<void* const*>(binary.dlpi_addr + relocation.r_offset);
      const bool is_bound = bound != nullptr && segment_at(binary, bound).empty();
      if (is_bound && bound != find_symbol(RTLD_DEFAULT, symbol)) return bound;
    }
  }
  return nullptr;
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
  return bind(body);
}

}  // namespace sonde::runtime
