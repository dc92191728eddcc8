#pragma once

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <span>

namespace sonde::runtime {

// Calls `change` while pointers that the loader has relocated in `binary` can be written, if they can.
template <class Change>
void change_relocated_data(const dl_phdr_info& binary, std::span<void*> slots, Change change) {
  const auto page_size = static_cast<std::uintptr_t>(getpagesize());
  const auto page_of = [&](std::uintptr_t address) { return address / page_size * page_size; };
  std::uintptr_t begin = page_of(reinterpret_cast<std::uintptr_t>(&slots.front()));
  std::uintptr_t end = page_of(reinterpret_cast<std::uintptr_t>(&slots.back())) + page_size;
  // The loader protects the whole pages of this segment once it has relocated them.
  const std::span segments(binary.dlpi_phdr, binary.dlpi_phnum);
  const auto segment = std::ranges::find(segments, PT_GNU_RELRO, &ElfW(Phdr)::p_type);
  if (segment == segments.end()) return change();
  begin = std::max(begin, page_of(binary.dlpi_addr + segment->p_vaddr));
  end = std::min(end, page_of(binary.dlpi_addr + segment->p_vaddr + segment->p_memsz));
  if (begin >= end) return change();
  if (mprotect(reinterpret_cast<void*>(begin), end - begin, PROT_READ | PROT_WRITE) != 0) return;
  change();
  mprotect(reinterpret_cast<void*>(begin), end - begin, PROT_READ);
}

}  // namespace sonde::runtime
