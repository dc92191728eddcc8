// Divides a binary's code into functions.
#pragma once

#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "structure/decoder.hpp"
#include "structure/eh_frame.hpp"
#include "structure/symbols.hpp"

namespace sonde::structure {

struct Function {
  std::uint64_t entry = 0;
  std::vector<Range> parts;  // sorted; more than one if it has cold parts
  std::string_view symbol;   // empty if it has none
  bool is_stub = false;      // of the procedure linkage table; `symbol` is what it calls
};

// Safe for several threads at once.
class CodeMap {
 public:
  CodeMap(const ElfFile& binary, const ElfFile* debug_file);

  const ElfFile& binary() const { return binary_; }
  const Decoder* decoder() const { return decoder_; }
  const std::string& damage() const { return damage_; }

  // Both are sorted by entry. The addresses must be sorted.
  std::vector<Function> functions_at(std::span<const std::uint64_t> addresses) const;
  std::vector<Function> all_functions() const;

  bool never_returns(const Instruction& call) const;
  std::vector<TryRange> try_ranges(const Function& function) const;

 private:
  // Contiguous code that a symbol, an entry of .eh_frame or the linkage table vouches for.
  struct Region : Symbol {
    const Import* import = nullptr;  // of a stub
  };

  void add_stubs();
  void add_symbols(const Symbols& symbols);
  void add_unnamed_frames();
  void name_vdso_bodies();

  Range gap_around(std::uint64_t address, const Range& code) const;
  std::vector<Range> divide(Range gap, std::size_t most) const;
  std::vector<const Region*> jumped_to(const Region& region) const;
  const Region* likely_owner(const Region& region) const;
  const Region& owner(const Region& region) const;
  Function function_of(const Region& region) const;
  bool has_no_way_back(const Region& callee) const;

  const ElfFile& binary_;
  const Decoder* decoder_;
  std::string damage_;
  bool has_local_symbols_ = false;
  std::vector<Frame> frames_;
  std::unordered_map<std::uint64_t, Import> imports_;
  std::vector<Region> regions_;
  std::unordered_multimap<std::uint64_t, Range> cold_parts_;  // by their function's entry

  mutable std::mutex mutex_;
  mutable std::unordered_map<const Region*, bool> never_returns_;
};

}  // namespace sonde::structure
