#include "hpcrun-like/plugins/support/weak_references.hpp"

#include "hpcrun-like/runtime/libraries.hpp"
#include "hpcrun-like/runtime/relocated_data.hpp"
#include "hpcrun-like/runtime/relocations.hpp"

namespace sonde::runtime {
namespace {

[[gnu::constructor]] void restore_at_start() {
  // Before glibc 2.36, RTLD_NEXT also finds what another plug-in exports by SONDE_ONLY_AS.
  restore_weak_references([](const char* name) {
    return find_symbol(RTLD_DEFAULT, name) != nullptr ? find_symbol(RTLD_NEXT, name) : nullptr;
  });
}

}  // namespace

void restore_weak_references(void* (*find)(const char* name)) {
  const dl_phdr_info own = library_at(reinterpret_cast<const void*>(&restore_at_start));
  for (std::size_t index = 0;; ++index) {
    const dl_phdr_info binary = nth_library(index);
    if (binary.dlpi_name == nullptr) return;
    if ((dynamic_entry(binary, DT_FLAGS) & DF_TEXTREL) != 0) continue;  // its slots may be read-only
    find_reference(binary, [&](const Reference& reference) {
      const bool is_own = reference.is_weak && !segment_at(own, *reference.slot).empty();
      if (is_own && find(reference.name) == nullptr)
        change_relocated_data(binary, {reference.slot, 1}, [&] { *reference.slot = nullptr; });
      return false;
    });
  }
}

}  // namespace sonde::runtime
