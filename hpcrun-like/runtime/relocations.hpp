// What the loader has bound a binary's references to.
#pragma once

#include <link.h>

#include <span>
#include <utility>

#include "hpcrun-like/arch/abi.hpp"

namespace sonde::runtime {

inline ElfW(Addr) dynamic_entry(const dl_phdr_info& binary, ElfW(Sxword) tag) {
  for (const ElfW(Phdr) & segment : std::span(binary.dlpi_phdr, binary.dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    for (auto* entry = reinterpret_cast<const ElfW(Dyn)*>(binary.dlpi_addr + segment.p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
  }
  return 0;
}

struct Reference {
  const char* name;
  bool is_weak;
  void** slot;  // which holds the address
};

// The first reference to a symbol for which `is_wanted(reference)` holds. Its name is null if there is none.
template <class Predicate>
Reference find_reference(const dl_phdr_info& binary, Predicate is_wanted) {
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
      if (!arch::binds_address(ELF64_R_TYPE(relocation.r_info))) continue;
      const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      const Reference reference{names + symbol.st_name,
                                ELF64_ST_BIND(symbol.st_info) == STB_WEAK && symbol.st_shndx == SHN_UNDEF,
                                reinterpret_cast<void**>(binary.dlpi_addr + relocation.r_offset)};
      if (is_wanted(reference)) return reference;
    }
  }
  return {};
}

}  // namespace sonde::runtime
