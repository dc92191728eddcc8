// The symbols that a loaded binary exports, read without the loader and its lock.
#pragma once

#include <elf.h>

#include <span>
#include <string_view>

#include "hpcrun-like/unwind/machine.hpp"

namespace sonde::python {

// All-zero memory is a valid, empty table.
class Exports {
 public:
  static Exports of(unwind::Host& host, std::span<const Elf64_Phdr> segments, unwind::Address bias);

  // Null if the binary does not define it.
  const Elf64_Sym* find(std::string_view name) const;

  // With those that it only refers to.
  std::span<const Elf64_Sym> all() const;
  std::string_view name_of(const Elf64_Sym& symbol) const { return names_ + symbol.st_name; }

 private:
  const std::uint32_t* buckets() const { return gnu_hash_ + 4 + 2 * gnu_hash_[2]; }
  std::uint32_t chain_at(std::uint32_t symbol) const {
    return buckets()[gnu_hash_[0] + symbol - gnu_hash_[1]];
  }

  const Elf64_Sym* symbols_;
  const char* names_;
  // The counts of buckets, unhashed symbols and filter words, and a shift. Then the filter, buckets and
  // chains.
  const std::uint32_t* gnu_hash_;
  const std::uint32_t* old_hash_;
};

}  // namespace sonde::python
