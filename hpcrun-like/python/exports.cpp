#include "hpcrun-like/python/exports.hpp"

#include <algorithm>

namespace sonde::python {

using unwind::Address;

Exports Exports::of(unwind::Host& host, std::span<const Elf64_Phdr> segments, Address bias) {
  Elf64_Dyn entries[128];
  const auto dynamic = std::ranges::find(segments, PT_DYNAMIC, &Elf64_Phdr::p_type);
  const std::size_t size = dynamic != segments.end() ? std::min(dynamic->p_filesz, sizeof entries) : 0;
  if (size == 0 || !host.copy(bias + dynamic->p_vaddr, entries, size)) return {};

  // The loader has added the bias to these addresses, unless they are read-only.
  const auto table = [&](Elf64_Sxword tag) -> const void* {
    for (const Elf64_Dyn& entry : std::span(entries, size / sizeof *entries)) {
      if (entry.d_tag == DT_NULL) break;
      if (entry.d_tag != tag) continue;
      const Address linked = entry.d_un.d_ptr - (entry.d_un.d_ptr >= bias ? bias : 0);
      const bool is_loaded = std::ranges::any_of(segments, [&](const Elf64_Phdr& segment) {
        return segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0 &&
               linked - segment.p_vaddr < segment.p_filesz;
      });
      if (is_loaded) return reinterpret_cast<const void*>(bias + linked);
    }
    return nullptr;
  };
  Exports exports{};
  exports.symbols_ = static_cast<const Elf64_Sym*>(table(DT_SYMTAB));
  exports.names_ = static_cast<const char*>(table(DT_STRTAB));
  exports.gnu_hash_ = static_cast<const std::uint32_t*>(table(DT_GNU_HASH));
  exports.old_hash_ = static_cast<const std::uint32_t*>(table(DT_HASH));
  return exports.symbols_ != nullptr && exports.names_ != nullptr ? exports : Exports{};
}

std::span<const Elf64_Sym> Exports::all() const {
  if (old_hash_ != nullptr) return {symbols_, old_hash_[1]};
  if (gnu_hash_ == nullptr || gnu_hash_[0] == 0) return {};
  std::uint32_t last = std::ranges::max(std::span(buckets(), gnu_hash_[0]));
  if (last == 0) return {};
  while (chain_at(last) % 2 == 0) ++last;
  return {symbols_, last + 1};
}

const Elf64_Sym* Exports::find(std::string_view name) const {
  const auto is_it = [&](const Elf64_Sym& symbol) {
    return symbol.st_shndx != SHN_UNDEF && names_[symbol.st_name] == name.front() && name_of(symbol) == name;
  };
  if (gnu_hash_ == nullptr || gnu_hash_[0] == 0) {
    const auto symbols = all();
    const auto found = std::ranges::find_if(symbols, is_it);
    return found != symbols.end() ? &*found : nullptr;
  }
  std::uint32_t hash = 5381;
  for (const char letter : name) hash = hash * 33 + letter;
  for (std::uint32_t index = buckets()[hash % gnu_hash_[0]]; index != 0; ++index) {
    if ((chain_at(index) | 1) == (hash | 1) && is_it(symbols_[index])) return &symbols_[index];
    if (chain_at(index) % 2 != 0) break;
  }
  return nullptr;
}

}  // namespace sonde::python
