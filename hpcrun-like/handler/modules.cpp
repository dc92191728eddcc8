#include "hpcrun-like/handler/modules.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>

#include <span>
#include <utility>

#include "hpcrun-like/arch/processor.hpp"
#include "hpcrun-like/base/contract.hpp"
#include "hpcrun-like/store/definitions.hpp"
#include "hpcrun-like/store/process.hpp"
#include "hpcrun-like/unwind/cursor.hpp"
#include "hpcrun-like/unwind/elf_notes.hpp"
#include "hpcrun-like/unwind/go.hpp"

namespace sonde::runtime {
namespace {

using unwind::Address;
using unwind::Range;
using BuildId = Text<132>;

// glibc's struct dl_find_object, which older headers lack.
struct FoundObject {
  std::uint64_t flags;
  Address map_start;
  Address map_end;
  const link_map* object;
  std::uint64_t more[8];
};

int (*find_object)(Address, FoundObject*) = nullptr;
LoaderFacts loader{};

std::atomic<std::uint64_t> finished_unloads = 0;
std::atomic<int> unloading = 0;
std::atomic<int> holders = 0;

const Elf64_Ehdr& header_at(Address address) { return *reinterpret_cast<const Elf64_Ehdr*>(address); }

std::span<const Elf64_Phdr> segments_of(Address header) {
  return {reinterpret_cast<const Elf64_Phdr*>(header + header_at(header).e_phoff), header_at(header).e_phnum};
}

// `address` starts a readable mapping.
bool has_elf_header(Address address) {
  if (address == 0 || address % alignof(Elf64_Ehdr) != 0) return false;
  const Elf64_Ehdr& header = header_at(address);
  return std::string_view(reinterpret_cast<const char*>(header.e_ident), SELFMAG) == ELFMAG &&
         header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr) <= measurement::page_size;
}

Address bias_of(Address header) {
  const auto segments = segments_of(header);
  const auto first = std::ranges::find(segments, PT_LOAD, &Elf64_Phdr::p_type);
  return first != segments.end() ? header + first->p_offset - first->p_vaddr : 0;
}

// The loaded segment that holds `address` and has all of `flags`.
Range segment_around(Address header, Address bias, Address address, std::uint32_t flags) {
  for (const Elf64_Phdr& segment : segments_of(header)) {
    const Range range{bias + segment.p_vaddr, bias + segment.p_vaddr + segment.p_filesz};
    if (segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags && range.holds(address)) return range;
  }
  return {};
}

void read_build_id(const Elf64_Phdr& notes, Address bias, BuildId& build_id) {
  constexpr std::uint32_t gnu = 'G' | 'N' << 8 | 'U' << 16;
  unwind::for_each_note(notes, bias, [&](const unwind::ElfNote& note) {
    if (note.owner != gnu || note.type != NT_GNU_BUILD_ID) return;
    for (unwind::Cursor bytes(note.contents); !bytes.at_end();)
      build_id.append(Hex{bytes.fixed<std::uint8_t>(), 2});
  });
}

// Fills in all but the id.
bool read_headers(Address header, Address pc, unwind::Module& module, BuildId& build_id) {
  const auto segments = segments_of(header);
  module.bias = bias_of(header);
  module.code = segment_around(header, module.bias, pc, PF_X);
  module.go_table = unwind::find_go_table(segments, module.bias);
  for (const Elf64_Phdr& segment : segments) {
    const Address start = module.bias + segment.p_vaddr;
    if (segment.p_type == PT_LOAD) module.image = {header, start + segment.p_filesz};
    if (segment.p_type == PT_GNU_EH_FRAME) {
      module.frame_index = start;
      module.frame_data = segment_around(header, module.bias, start, PF_R);
      // Tools that edit binaries can move .eh_frame into another segment. The gap between is never read.
      unwind::Cursor index(module.frame_data, start);
      const auto encoding = static_cast<std::uint8_t>(index.fixed<std::uint32_t>() >> 8);
      const Range frames = segment_around(header, module.bias, index.pointer(encoding, start), PF_R);
      if (frames.end != 0) {
        module.frame_data = {std::min(frames.begin, module.frame_data.begin),
                             std::max(frames.end, module.frame_data.end)};
      }
    }
    if (segment.p_type == PT_NOTE &&
        segment_around(header, module.bias, start, PF_R).end >= start + segment.p_filesz) {
      read_build_id(segment, module.bias, build_id);
    }
  }
  return module.code.holds(pc);
}

}  // namespace

void prepare_module_lookup(const LoaderFacts& facts) {
  loader = facts;
  find_object = reinterpret_cast<decltype(find_object)>(facts.find_object);
}

std::string_view vdso_image() {
  if (loader.vdso == 0) return {};
  const Elf64_Ehdr& header = header_at(loader.vdso);
  return {reinterpret_cast<const char*>(&header), header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)};
}

void begin_unloading() {
  ++unloading;
  while (holders != 0) sleep_a_moment();
}

void end_unloading() {
  ++finished_unloads;
  if (--unloading < 0) unloading = 0;  // a destructor has forked
}

void forget_other_threads_lookups() {
  unloading = holders = 0;
  ++finished_unloads;
}

std::uint64_t unload_count() { return finished_unloads; }

bool ModuleFinder::libraries_changed() {
  const bool in_progress = unloading != 0;
  const std::uint64_t finished = finished_unloads;
  return std::exchange(seen_unloads_, finished) != finished || in_progress;
}

bool hold_libraries() {
  ++holders;
  if (unloading == 0) return true;
  --holders;
  return false;
}

void release_libraries() { --holders; }

bool ModuleFinder::copy(Address from, void* to, std::size_t size) {
  return copy_memory(thread_id_, from, to, size);
}

unsigned ModuleFinder::vector_bits() { return arch::widest_vector_bits(); }

// Both searches return the module's ELF header or 0, and leave the name by which it was loaded in `path_`.
Address ModuleFinder::ask_loader(Address pc) {
  FoundObject found{};
  if (find_object(pc, &found) != 0) return 0;
  path_.assign(found.object->l_name);
  // For a program with gaps between its segments, some versions give only the segment.
  return path_.view().empty() ? loader.program_header : has_elf_header(found.map_start) ? found.map_start : 0;
}

// Another thread may be changing the list, so all of it is copied and nothing is trusted.
Address ModuleFinder::search_links(Address pc) {
  constexpr unsigned most_libraries = 1 << 14;
  Address nearest = 0;
  Address name = 0;
  link_map link{.l_next = reinterpret_cast<link_map*>(loader.first_link)};
  for (unsigned count = 0; count < most_libraries && link.l_next != nullptr; ++count) {
    if (!copy(reinterpret_cast<Address>(link.l_next), &link, sizeof link)) break;
    const Address header = count == 0 ? loader.program_header : link.l_addr;
    if (header > pc || header <= nearest) continue;
    nearest = header;
    name = reinterpret_cast<Address>(link.l_name);
  }
  if (!holds_code(nearest, pc)) return 0;
  copy_path(name);
  return nearest;
}

bool ModuleFinder::holds_code(Address header, Address pc) {
  const auto copied = reinterpret_cast<Address>(buffer_);
  if (header == 0 || !copy(header, buffer_, sizeof buffer_) || !has_elf_header(copied)) return false;
  return segment_around(copied, bias_of(copied) - copied + header, pc, PF_X).holds(pc);
}

void ModuleFinder::copy_path(Address name) {
  const std::size_t in_page = sizeof buffer_ - name % sizeof buffer_;
  if (!copy(name, buffer_, in_page)) buffer_[0] = 0;
  if (!copy(name + in_page, buffer_ + in_page, sizeof buffer_ - in_page))
    buffer_[in_page % sizeof buffer_] = 0;
  path_.assign(std::string_view(buffer_, std::ranges::find(buffer_, '\0')));
}

// The program may have changed its directory since it loaded a library by a relative name.
void ModuleFinder::complete_path(Range code) {
  if (path_.view().starts_with('/')) return;
  if (path_.view().empty() && !loader.was_run_directly) return void(path_.assign(configuration.program));
  kept_path_.assign("/proc/self/map_files/", Hex{code.begin / kernel_page_size * kernel_page_size}, "-",
                    Hex{round_up(code.end, kernel_page_size)});
  if (const long size = system_call(SYS_readlinkat, AT_FDCWD, kept_path_.c_str(), buffer_, sizeof buffer_);
      size > 0) {
    constexpr std::string_view deleted = " (deleted)";
    std::string_view path(buffer_, size);
    if (path.ends_with(deleted)) path.remove_suffix(deleted.size());
    path_.assign(path);
  } else if (system_call(SYS_getcwd, buffer_, sizeof buffer_) > 0) {
    path_.assign(kept_path_.assign(buffer_, "/", path_.view()).view());
  }
}

// The helper keeps the binary with the measurement later.
std::uint32_t ModuleFinder::identify(Address header, std::string_view build_id) {
  std::uint64_t key = hash_text(path_.view(), hash_text(build_id));
  if (const std::uint32_t id = build_id.empty() ? no_id : find_module_id(key); id != no_id) return id;

  struct stat status{};
  if (header != loader.vdso) system_call(SYS_newfstatat, AT_FDCWD, path_.c_str(), &status, 0);
  const measurement::ModuleRecord record{0, path_.view() == configuration.program,
                                         static_cast<std::uint64_t>(status.st_size), as_ns(status.st_mtim)};
  if (build_id.empty()) key = hash_text("", key + record.modified_ns + record.file_size);
  if (const std::uint32_t id = find_module_id(key); id != no_id) return id;

  kept_path_.assign();
  if (header != loader.vdso) kept_path_.assign("binaries/", Hex{key, 16}, "-", base_name(path_.view()));
  return define_module(
      key, {measurement::RecordTag::module, record, {path_.view(), build_id, kept_path_.view()}},
      {header, hash_text({reinterpret_cast<const char*>(header), LoadedImage::hashed_bytes})});
}

bool ModuleFinder::find_module(Address pc, unwind::Module& module) {
  const bool in_vdso = pc - loader.vdso < vdso_image().size();
  const Address header = in_vdso ? loader.vdso : find_object != nullptr ? ask_loader(pc) : search_links(pc);
  BuildId build_id;
  if (header == 0 || !read_headers(header, pc, module, build_id)) {
    process.has_generated_code.store(true, std::memory_order_relaxed);
    process.may_have_new_jitdump.store(true, std::memory_order_relaxed);
    return false;
  }
  if (in_vdso) {
    const std::uint64_t key = hash_text(build_id.view().empty() ? vdso_image() : build_id.view());
    path_.assign("vdso/", Hex{key, 16}, "/linux-vdso.so.1");
  } else {
    complete_path(module.code);
  }
  module.hidden = is_sondes_library(base_name(path_.view()));
  module.id = module.hidden ? 0 : identify(header, build_id.view());
  if (module.id == no_id) return false;
  if (configuration.python && !module.hidden) {
    python_.consider(*this, module, segments_of(header), base_name(path_.view()));
  }
  return true;
}

std::uint32_t ModuleFinder::id_of_module_at(const void* code) {
  unwind::Module module;
  return find_module(reinterpret_cast<Address>(code), module) && !module.hidden ? module.id : no_id;
}

}  // namespace sonde::runtime
