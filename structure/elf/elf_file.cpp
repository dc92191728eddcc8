#include "structure/elf/elf_file.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <zstd.h>

#include <array>
#include <cerrno>

#include "common/cursor.hpp"
#include "common/error.hpp"
#include "common/text.hpp"

namespace sonde::structure {
namespace {

constexpr std::uint32_t zstd_compression = 2;  // ELFCOMPRESS_ZSTD, which older headers lack

// "info" for .debug_info and .zdebug_info; empty for a section that is not DWARF's.
std::string_view dwarf_part(std::string_view name) {
  for (const std::string_view prefix : {".debug_", ".zdebug_"})
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  return {};
}

bool is_needed(std::string_view part, ElfFile::Half half) {
  constexpr std::string_view split_mark = ".dwo";
  if (part.ends_with(split_mark) != (half == ElfFile::Half::split)) return false;
  if (half == ElfFile::Half::split) part.remove_suffix(split_mark.size());
  constexpr std::array needed{"info", "abbrev", "line",     "line_str", "str", "str_offsets",
                              "addr", "ranges", "rnglists", "types",    "sup"};
  return std::ranges::find(needed, part) != needed.end();
}

}  // namespace

std::uint64_t modification_time(const struct stat& status) {
  return static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 + status.st_mtim.tv_nsec;
}

void ElfFile::Closer::operator()(Elf* elf) const { elf_end(elf); }

ElfFile::ElfFile(const std::filesystem::path& path)
    : path_(path), file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  [[maybe_unused]] static const unsigned initialised = elf_version(EV_CURRENT);
  struct stat status{};
  if (!file_ || fstat(file_.get(), &status) != 0) throw system_error("cannot read " + path.string(), errno);
  if (!S_ISREG(status.st_mode)) throw Error(path.string() + " is not a regular file");
  modified_ns_ = modification_time(status);

  // The mapping is private because unpacking edits section headers.
  elf_.reset(elf_begin(file_.get(), ELF_C_READ_MMAP_PRIVATE, nullptr));
  GElf_Ehdr header;
  if (!elf_ || elf_kind(handle()) != ELF_K_ELF || gelf_getehdr(handle(), &header) == nullptr)
    throw Error(path.string() + " is not an ELF file, or its header is damaged");
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
    throw Error(path.string() + " is not a 64-bit little-endian binary");
  std::size_t size = 0;
  const char* start = elf_rawfile(handle(), &size);
  if (start == nullptr) throw Error("cannot read " + path.string() + ": " + elf_errmsg(-1));
  bytes_ = {reinterpret_cast<const std::byte*>(start), size};
  machine_ = header.e_machine;
  is_library_ = header.e_type == ET_DYN;
  is_excerpt_ = header.e_phnum == 0 && !is_cubin() && (is_library_ || header.e_type == ET_EXEC);

  slice(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));  // only to notice a truncated file
  if (!is_cubin()) read_segments();
  read_sections();
  make_disjoint(code_);
}

bool ElfFile::is_cubin() const { return machine_ == EM_CUDA; }

bool ElfFile::is_vdso() const {
  // Of all libraries, only the kernel's has no writable segment.
  return is_library_ && segments_.size() == 1 &&
         as_text(section_bytes(".dynstr")).find("linux-vdso.so") != std::string_view::npos;
}

Bytes ElfFile::slice(std::uint64_t offset, std::uint64_t size) {
  if (size == 0) return {};
  if (offset > bytes_.size() || size > bytes_.size() - offset)
    damage_ = "the file is truncated or its headers are damaged";
  const Bytes rest = bytes_.subspan(std::min<std::uint64_t>(offset, bytes_.size()));
  return rest.first(std::min<std::uint64_t>(size, rest.size()));
}

void ElfFile::read_segments() {
  std::size_t count = 0;
  if (elf_getphdrnum(handle(), &count) != 0) damage_ = "its program headers are damaged";
  bool is_program = false;
  bool has_library_name = false;
  for (std::size_t index = 0; index < count; ++index) {
    GElf_Phdr header;
    if (gelf_getphdr(handle(), static_cast<int>(index), &header) == nullptr) break;
    if (header.p_type == PT_INTERP) is_program = true;
    if (header.p_type == PT_GNU_EH_FRAME) frame_header_ = header.p_vaddr;
    if (header.p_type != PT_LOAD && header.p_type != PT_NOTE && header.p_type != PT_DYNAMIC) continue;
    const Bytes bytes = slice(header.p_offset, header.p_filesz);
    if (header.p_type == PT_NOTE) read_notes(bytes, header.p_align);
    if (header.p_type == PT_LOAD && header.p_vaddr < UINT64_MAX / 2) {
      segments_.push_back({{header.p_vaddr, header.p_vaddr + bytes.size()}, bytes});
      if ((header.p_flags & PF_X) != 0) code_.push_back(segments_.back());
    }
    if (header.p_type != PT_DYNAMIC) continue;
    for (Cursor entries(bytes, ".dynamic"); entries.remaining() >= sizeof(Elf64_Dyn);) {
      const auto entry = entries.read<Elf64_Dyn>();
      if (entry.d_tag == DT_SONAME) has_library_name = true;
      if (entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE) != 0) is_program = true;
    }
  }
  // glibc can be run as a program too.
  if (is_program && !has_library_name) is_library_ = false;
}

void ElfFile::read_sections() {
  std::size_t count = 0;
  std::size_t names = 0;
  if (elf_getshdrnum(handle(), &count) != 0 || elf_getshdrstrndx(handle(), &names) != 0) count = 0;
  std::vector<Range> code;
  for (std::size_t index = 0; index < count; ++index) {
    GElf_Shdr header;
    if (gelf_getshdr(elf_getscn(handle(), index), &header) == nullptr) break;
    const char* name = elf_strptr(handle(), names, header.sh_name);
    if (name == nullptr) damage_ = "its section names are damaged";
    Section& section =
        sections_.emplace_back(Section{name != nullptr ? name : "", header.sh_type, header.sh_link,
                                       header.sh_info, header.sh_flags, header.sh_addr, header.sh_entsize});
    // A cubin has types of its own for sections that take no room in the file.
    const bool is_stored =
        index > 0 && header.sh_type != SHT_NOBITS && !(is_cubin() && header.sh_type >= SHT_LOPROC);
    if (is_stored) section.bytes = slice(header.sh_offset, header.sh_size);
    if (section.type == SHT_NOTE) read_notes(section.bytes, header.sh_addralign);
    if (is_excerpt_ && (section.flags & SHF_ALLOC) != 0 && section.address < UINT64_MAX / 2) {
      const Range range{section.address, section.address + std::min(header.sh_size, UINT64_MAX / 2)};
      if ((section.flags & SHF_EXECINSTR) != 0) code.push_back(range);
      if (!section.bytes.empty() && section.type != SHT_NOTE)
        segments_.push_back({{range.begin, range.begin + section.bytes.size()}, section.bytes});
      continue;
    }
    if ((section.flags & SHF_EXECINSTR) == 0 || section.bytes.empty()) continue;
    // Every function of a cubin is at address 0 of a section of its own, so file offsets serve as addresses.
    if (is_cubin()) {
      section.address = header.sh_offset;
      segments_.push_back({{section.address, section.address + section.bytes.size()}, section.bytes});
    }
    code.push_back(
        {section.address, section.address + std::min(section.bytes.size(), at(section.address).size())});
  }
  // Sections tell code from data more exactly than segments do.
  if (!code.empty()) code_ = std::move(code);
}

void ElfFile::read_notes(Bytes notes, std::uint64_t alignment) {
  const std::uint64_t mask = alignment == 8 ? 7 : 3;
  const auto aligned = [&](std::uint64_t offset) { return (offset + mask) & ~mask; };
  while (build_id_.empty() && notes.size() >= sizeof(Elf64_Nhdr)) {
    const auto note = Cursor(notes, "a note").read<Elf64_Nhdr>();
    const std::uint64_t start = aligned(sizeof note + note.n_namesz);
    if (start + note.n_descsz > notes.size()) return;
    if (note.n_type == NT_GNU_BUILD_ID && string_at(notes, sizeof note) == "GNU")
      build_id_ = to_hex({reinterpret_cast<const std::uint8_t*>(notes.data() + start), note.n_descsz});
    notes = notes.subspan(std::min<std::uint64_t>(aligned(start + note.n_descsz), notes.size()));
  }
}

const Section* ElfFile::section(std::string_view name) const {
  const std::string_view part = dwarf_part(name);
  for (const Section& section : sections_)
    if (section.name == name || (!part.empty() && dwarf_part(section.name) == part)) return &section;
  return nullptr;
}

Bytes ElfFile::section_bytes(std::string_view name) const {
  const Section* found = section(name);
  return found != nullptr ? found->bytes : Bytes();
}

bool ElfFile::has_debug_information() const {
  return !section_bytes(is_cubin() ? ".debug_line" : ".debug_info").empty();
}

Bytes ElfFile::at(std::uint64_t address) const {
  for (const Segment& segment : segments_)
    if (segment.contains(address)) return segment.bytes.subspan(address - segment.begin);
  return {};
}

void ElfFile::unpack_debug_sections(Half half) {
  for (std::size_t index = 0; index < sections_.size(); ++index) {
    const Section& section = sections_[index];
    const std::string_view part = dwarf_part(section.name);
    if (part.empty() || section.bytes.empty()) continue;
    const bool is_packed = (section.flags & SHF_COMPRESSED) != 0 || section.name.starts_with(".z");
    if (is_packed && (is_needed(part, half) || part == "cu_index")) decompress(index);
    if (!is_needed(part, half)) {
      GElf_Shdr header;
      gelf_getshdr(elf_getscn(handle(), index), &header);
      header.sh_type = SHT_NOBITS;
      header.sh_name = 0;  // libdw goes by the names to tell a split file
      gelf_update_shdr(elf_getscn(handle(), index), &header);
    }
  }
  if (!is_cubin()) return;
  for (const Section& section : sections_)
    if (section.type == SHT_REL || section.type == SHT_RELA) relocate(section);
}

void ElfFile::decompress(std::size_t index) {
  Section& section = sections_[index];
  Elf_Scn* handle = elf_getscn(elf_.get(), index);
  const auto failure = [&] { return Error(std::string(section.name) + " cannot be decompressed"); };
  const bool is_standard = (section.flags & SHF_COMPRESSED) != 0;
  Cursor packed(section.bytes, "a compressed section");
  const auto format = packed.read<Elf64_Chdr>();
  if (!is_standard || format.ch_type != zstd_compression) {
    if ((is_standard ? elf_compress(handle, 0, 0) : elf_compress_gnu(handle, 0, 0)) < 0) throw failure();
    const Elf_Data* data = elf_getdata(handle, nullptr);
    if (data == nullptr) throw failure();
    section.bytes = {static_cast<const std::byte*>(data->d_buf), data->d_size};
    return;
  }

  // libelf before 0.189 lacks zstd, so it is handed the plain bytes as if the file held them.
  constexpr std::uint64_t greatest_ratio = 4096;
  if (format.ch_size / greatest_ratio > packed.remaining()) throw failure();
  std::byte* plain =
      decompressed_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(format.ch_size)).get();
  const Bytes rest = packed.take(packed.remaining());
  if (ZSTD_decompress(plain, format.ch_size, rest.data(), rest.size()) != format.ch_size) throw failure();
  GElf_Shdr header;
  gelf_getshdr(handle, &header);
  header.sh_flags &= ~static_cast<std::uint64_t>(SHF_COMPRESSED);
  gelf_update_shdr(handle, &header);
  substitute(index, {plain, format.ch_size});
}

void ElfFile::substitute(std::string_view name, Bytes bytes) {
  if (const Section* found = section(name)) substitute(found - sections_.data(), bytes);
}

void ElfFile::substitute(std::size_t index, Bytes bytes) {
  Elf_Scn* handle = elf_getscn(elf_.get(), index);
  for (Elf_Data* data : {elf_rawdata(handle, nullptr), elf_getdata(handle, nullptr)}) {
    if (data == nullptr) throw Error(std::string(sections_[index].name) + " is damaged");
    data->d_buf = const_cast<std::byte*>(bytes.data());
    data->d_size = bytes.size();
  }
  sections_[index].bytes = bytes;
}

// In a cubin's debug information, the addresses of functions are left to the loader.
void ElfFile::relocate(const Section& relocations) {
  if (relocations.info >= sections_.size() || relocations.link >= sections_.size()) return;
  const Section& target = sections_[relocations.info];
  if (target.name != ".debug_line" && target.name != ".debug_info") return;
  for (Cursor entries(relocations.bytes, "a relocation"); !entries.done();) {
    const auto entry = entries.read<Elf64_Rel>();
    Cursor symbols(sections_[relocations.link].bytes, "a relocation");
    symbols.take(ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym));
    const auto symbol = symbols.read<Elf64_Sym>();
    Cursor place(target.bytes, "a relocation");
    place.take(entry.r_offset);
    auto value = relocations.type == SHT_RELA ? entries.read<std::uint64_t>() : 0;
    if (symbol.st_shndx >= sections_.size() || (sections_[symbol.st_shndx].flags & SHF_EXECINSTR) == 0)
      continue;
    if (relocations.type == SHT_REL) value = Cursor(place).read<std::uint64_t>();
    value += sections_[symbol.st_shndx].address + symbol.st_value;
    std::memcpy(const_cast<std::byte*>(place.take(sizeof value).data()), &value, sizeof value);
  }
}

}  // namespace sonde::structure
