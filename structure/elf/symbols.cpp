#include "structure/elf/symbols.hpp"

#include <elf.h>

#include <map>
#include <tuple>

#include "common/cursor.hpp"

namespace sonde::structure {
namespace {

class SymbolTable {
 public:
  SymbolTable(const ElfFile& file, std::size_t index) {
    const auto& sections = file.sections();
    if (index >= sections.size()) return;
    entries_ = sections[index].bytes;
    if (sections[index].link < sections.size()) names_ = sections[sections[index].link].bytes;
  }

  std::size_t size() const { return entries_.size() / sizeof(Elf64_Sym); }

  Elf64_Sym operator[](std::size_t index) const {
    return Cursor(entries_.subspan(index * sizeof(Elf64_Sym)), "a symbol").read<Elf64_Sym>();
  }

  bool has_name(const Elf64_Sym& symbol) const { return symbol.st_name < names_.size(); }

  // Without the version, as in `memcpy@@GLIBC_2.14`.
  std::string_view name(const Elf64_Sym& symbol) const {
    const std::string_view name = string_at(names_, symbol.st_name);
    return name.substr(0, name.find('@'));
  }

 private:
  Bytes entries_;
  Bytes names_;
};

struct Candidate : Symbol {
  std::uint32_t object = 0;  // numbers the object files of local symbols; 0 for the others
  bool is_resolver = false;
};

// Of several names for one address, people know `write` rather than `__GI___libc_write`, and `MPI_Send`
// rather than `PMPI_Send`.
auto obscurity(const Candidate& symbol) {
  return std::tuple(symbol.is_resolver, symbol.object != 0, symbol.name.find_first_not_of('_'),
                    symbol.name.size(), symbol.name);
}

void collect(const ElfFile& binary, const SymbolTable& table, std::vector<Candidate>& candidates,
             bool& damaged) {
  std::uint32_t object = 1;
  for (std::size_t index = 1; index < table.size(); ++index) {
    const Elf64_Sym symbol = table[index];
    const unsigned type = ELF64_ST_TYPE(symbol.st_info);
    const bool is_local = ELF64_ST_BIND(symbol.st_info) == STB_LOCAL;
    if (!table.has_name(symbol)) damaged = true;
    if (type == STT_FILE) ++object;
    // Assembly often leaves its functions without a type, but so are its labels.
    const bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC ||
                             (type == STT_NOTYPE && (!is_local || symbol.st_size > 0));
    if (!is_function || symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS) continue;
    std::uint64_t address = symbol.st_value;
    if (binary.is_cubin() && symbol.st_shndx < binary.sections().size())
      address += binary.sections()[symbol.st_shndx].address;
    const Range* code = find_range(binary.code(), address);
    const std::string_view name = table.name(symbol);
    if (code == nullptr || name.empty()) continue;
    const std::uint64_t end = address + std::min(symbol.st_size, code->end - address);
    candidates.push_back({{{address, end}, name}, is_local ? object : 0, type == STT_GNU_IFUNC});
  }
}

// On Arm, "$d" marks where data begins in a section of code, and "$x" where instructions do.
std::vector<Range> find_data(const ElfFile& binary, const ElfFile& file, const SymbolTable& table) {
  std::map<std::uint64_t, bool> is_data_from;
  for (std::size_t index = 1; index < table.size(); ++index) {
    const Elf64_Sym symbol = table[index];
    if (symbol.st_info != ELF64_ST_INFO(STB_LOCAL, STT_NOTYPE) || symbol.st_shndx >= file.sections().size() ||
        (file.sections()[symbol.st_shndx].flags & SHF_EXECINSTR) == 0)
      continue;
    const std::string_view name = table.name(symbol), mark = name.substr(0, name.find('.'));
    if (mark == "$x") is_data_from[symbol.st_value] = false;
    if (mark == "$d") is_data_from.try_emplace(symbol.st_value, true);
  }
  std::vector<Range> data;
  for (auto mark = is_data_from.begin(); mark != is_data_from.end();) {
    const auto [begin, is_data] = *mark++;
    const Range* code = is_data ? find_range(binary.code(), begin) : nullptr;
    if (code != nullptr)
      data.push_back({begin, mark != is_data_from.end() ? std::min(mark->first, code->end) : code->end});
  }
  return data;
}

// "work" for "work.cold" and "work.cold.3"; otherwise empty.
std::string_view hot_name(std::string_view name) {
  const std::string_view unnumbered = name.substr(0, name.find_last_not_of(".0123456789") + 1);
  constexpr std::string_view suffix = ".cold";
  return unnumbered.ends_with(suffix) ? name.substr(0, unnumbered.size() - suffix.size())
                                      : std::string_view();
}

// Static functions of several files may share a name, so a cold part prefers the one from its own file.
void link_cold_parts(std::vector<Candidate>& candidates) {
  std::unordered_multimap<std::string_view, Candidate*> cold_parts;
  for (Candidate& symbol : candidates)
    if (const auto name = hot_name(symbol.name); !name.empty()) cold_parts.emplace(name, &symbol);
  if (cold_parts.empty()) return;
  for (const Candidate& symbol : candidates) {
    for (auto [entry, end] = cold_parts.equal_range(symbol.name); entry != end; ++entry) {
      Candidate& cold = *entry->second;
      if (cold.hot_part == 0 || cold.object == symbol.object) cold.hot_part = symbol.begin;
    }
  }
}

}  // namespace

Symbols read_symbols(const ElfFile& binary, const ElfFile* debug_file) {
  Symbols symbols;
  std::vector<Candidate> candidates;
  const auto read = [&](const ElfFile& file, std::uint32_t type) {
    for (std::size_t index = 0; index < file.sections().size(); ++index) {
      if (file.sections()[index].type != type) continue;
      collect(binary, SymbolTable(file, index), candidates, symbols.damaged);
      if (type == SHT_SYMTAB && binary.machine() == EM_AARCH64)
        symbols.data = find_data(binary, file, SymbolTable(file, index));
      return true;
    }
    return false;
  };
  symbols.complete = (debug_file != nullptr && read(*debug_file, SHT_SYMTAB)) || read(binary, SHT_SYMTAB);
  read(binary, SHT_DYNSYM);
  link_cold_parts(candidates);

  std::ranges::sort(candidates, [](const Candidate& left, const Candidate& right) {
    return left.begin != right.begin ? left.begin < right.begin : obscurity(left) < obscurity(right);
  });
  for (const Candidate& symbol : candidates) {
    if (symbols.functions.empty() || symbols.functions.back().begin != symbol.begin)
      symbols.functions.push_back(symbol);
    Symbol& best = symbols.functions.back();
    best.end = std::max(best.end, symbol.end);
    best.has_aliases = best.has_aliases || best.name != symbol.name;
  }
  return symbols;
}

std::unordered_map<std::uint64_t, Import> read_imports(const ElfFile& binary) {
  std::unordered_map<std::uint64_t, Import> imports;
  std::vector<Range> tables;
  for (const char* name : {".got", ".got.plt"})
    if (const Section* table = binary.section(name))
      tables.push_back({table->address, table->address + table->bytes.size()});
  make_disjoint(tables);

  for (const Section& section : binary.sections()) {
    if (section.type != SHT_RELA || (section.flags & SHF_ALLOC) == 0) continue;
    const SymbolTable symbols(binary, section.link);
    std::unordered_multimap<std::uint64_t, std::uint64_t> slots_by_resolver;
    for (Cursor entries(section.bytes, "a relocation"); entries.remaining() >= sizeof(Elf64_Rela);) {
      const auto entry = entries.read<Elf64_Rela>();
      const std::size_t index = ELF64_R_SYM(entry.r_info);
      if (find_range(tables, entry.r_offset) == nullptr) continue;
      if (index == 0) slots_by_resolver.emplace(entry.r_addend, entry.r_offset);
      if (index == 0 || index >= symbols.size()) continue;
      const Elf64_Sym symbol = symbols[index];
      const bool is_defined = symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;
      imports[entry.r_offset] = {symbols.name(symbol), is_defined ? symbol.st_value : 0};
    }
    // A library calls its own `memcpy` through a slot that names only the function that chooses a variant.
    for (std::size_t index = 1; index < symbols.size() && !slots_by_resolver.empty(); ++index) {
      const Elf64_Sym symbol = symbols[index];
      if (ELF64_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC) continue;
      for (auto [slot, end] = slots_by_resolver.equal_range(symbol.st_value); slot != end; ++slot) {
        std::string_view& name = imports[slot->second].name;
        if (name.empty() || name.starts_with('_')) name = symbols.name(symbol);
      }
    }
  }
  return imports;
}

}  // namespace sonde::structure
