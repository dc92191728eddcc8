// Finding functions in libraries that were loaded privately, as an interpreter loads its extension modules.
// RTLD_NEXT does not look there.
#pragma once

#include <link.h>

#include <span>

#include "hpcrun-like/base/contract.hpp"
#include "hpcrun-like/base/text.hpp"
#include "hpcrun-like/runtime/next.hpp"

namespace sonde::runtime {

// The first loaded library for which `is_wanted(library)` holds. Its name is null if there is none.
template <class Predicate>
dl_phdr_info find_library(Predicate is_wanted) {
  struct Search {
    Predicate& is_wanted;
    dl_phdr_info found;
  } search{is_wanted, {}};
  const auto visit = [](dl_phdr_info* library, std::size_t /*size*/, void* data) {
    auto& search = *static_cast<Search*>(data);
    if (!search.is_wanted(*library)) return 0;
    search.found = *library;
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  return search.found;
}

// For a loop that calls the loader, which must not be done while its list is being walked.
inline dl_phdr_info nth_library(std::size_t index) {
  return find_library([index](const dl_phdr_info&) mutable { return index-- == 0; });
}

// A handle through which `symbol` is found, in the library or in those that it needs; null if it is not.
// While the handle is open the library stays loaded.
inline void* open_if_it_finds(const dl_phdr_info& library, const char* symbol) {
  const char* path = library.dlpi_name;
  // The program's own handle would lead back to Sonde.
  if (path == nullptr || *path == 0 || is_sondes_library(base_name(path))) return nullptr;
  void* handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) dlerror();
  if (handle == nullptr || find_symbol(handle, symbol) != nullptr) return handle;
  dlclose(handle);
  return nullptr;
}

inline void* open_any_that_finds(const char* symbol) {
  for (std::size_t index = 0;; ++index) {
    const dl_phdr_info library = nth_library(index);
    if (library.dlpi_name == nullptr) return nullptr;
    if (void* handle = open_if_it_finds(library, symbol)) return handle;
  }
}

// The segment that holds an address, or an empty one.
inline std::span<const char> segment_at(const dl_phdr_info& library, const void* address) {
  for (const ElfW(Phdr) & segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    const ElfW(Addr) begin = library.dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && reinterpret_cast<ElfW(Addr)>(address) - begin < segment.p_memsz)
      return {reinterpret_cast<const char*>(begin), segment.p_memsz};
  }
  return {};
}

inline dl_phdr_info library_at(const void* address) {
  return find_library(
      [address](const dl_phdr_info& library) { return !segment_at(library, address).empty(); });
}

}  // namespace sonde::runtime
