#include "hpcrun-like/handler/modules.hpp"

#include <link.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <span>
#include <utility>

#include "hpcrun-like/handler/definitions.hpp"
#include "hpcrun-like/handler/kept_files.hpp"
#include "hpcrun-like/handler/perf_map.hpp"
#include "hpcrun-like/handler/private_task.hpp"
#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/runtime/contract.hpp"
#include "hpcrun-like/unwind/cursor.hpp"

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
Address vdso = 0;
bool program_is_known = false;

std::atomic<std::uint64_t> finished_unloads = 0;
std::atomic<int> unloading = 0;
std::atomic<int> guessing = 0;

const Elf64_Ehdr& header_at(Address address) { return *reinterpret_cast<const Elf64_Ehdr*>(address); }

std::span<const Elf64_Phdr> segments_of(Address header) {
  return {reinterpret_cast<const Elf64_Phdr*>(header + header_at(header).e_phoff), header_at(header).e_phnum};
}

// `address` starts a readable mapping.
bool has_elf_header(Address address) {
  if (address == 0 || address % measurement::page_size != 0) return false;
  const Elf64_Ehdr& header = header_at(address);
  return std::string_view(reinterpret_cast<const char*>(header.e_ident), SELFMAG) == ELFMAG &&
         header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr) <= measurement::page_size;
}

std::size_t vdso_size() { return header_at(vdso).e_shoff + header_at(vdso).e_shnum * sizeof(Elf64_Shdr); }

// The loaded segment that holds `address` and has all of `flags`.
Range segment_around(Address header, Address bias, Address address, std::uint32_t flags) {
  for (const Elf64_Phdr& segment : segments_of(header)) {
    const Range range{bias + segment.p_vaddr, bias + segment.p_vaddr + segment.p_filesz};
    if (segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags && range.holds(address)) return range;
  }
  return {};
}

void read_build_id(Range notes, std::size_t alignment, BuildId& build_id) {
  for (unwind::Cursor cursor(notes); !cursor.at_end();) {
    const auto name_size = cursor.fixed<std::uint32_t>();
    const auto size = cursor.fixed<std::uint32_t>();
    const auto type = cursor.fixed<std::uint32_t>();
    unwind::Cursor name(
        cursor.take(round_up(sizeof(Elf64_Nhdr) + name_size, alignment) - sizeof(Elf64_Nhdr)));
    unwind::Cursor bytes(cursor.take(round_up(size, alignment)));
    constexpr std::uint32_t gnu = 'G' | 'N' << 8 | 'U' << 16;
    if (type != NT_GNU_BUILD_ID || name.fixed<std::uint32_t>() != gnu || cursor.failed()) continue;
    for (std::uint32_t i = 0; i < size; ++i) build_id.append(Hex{bytes.fixed<std::uint8_t>(), 2});
  }
}

// Fills in all but the id.
bool read_headers(Address header, Address pc, unwind::Module& module, BuildId& build_id) {
  const auto segments = segments_of(header);
  const auto first = std::ranges::find(segments, PT_LOAD, &Elf64_Phdr::p_type);
  if (first == segments.end()) return false;
  module.bias = header + first->p_offset - first->p_vaddr;
  module.code = segment_around(header, module.bias, pc, PF_X);
  for (const Elf64_Phdr& segment : segments) {
    const Address start = module.bias + segment.p_vaddr;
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
      read_build_id({start, start + segment.p_filesz}, segment.p_align == 8 ? 8 : 4, build_id);
    }
  }
  return module.code.holds(pc);
}

// Packages' files stay where they are. The user's own get rebuilt.
bool is_system_file(std::string_view path) {
  return path.starts_with("/usr/lib") || path.starts_with("/usr/bin/") || path.starts_with("/lib") ||
         path.starts_with("/bin/");
}

}  // namespace

void prepare_module_lookup(void* loader_function, std::uintptr_t vdso_header, bool loader_was_run_directly) {
  find_object = reinterpret_cast<decltype(find_object)>(loader_function);
  vdso = vdso_header;
  program_is_known = !loader_was_run_directly;
}

void begin_unloading() {
  ++unloading;
  while (guessing != 0) system_call(SYS_sched_yield);
}

void end_unloading() {
  ++finished_unloads;
  if (--unloading < 0) unloading = 0;  // a destructor has forked
}

void forget_other_threads_lookups() {
  unloading = guessing = 0;
  ++finished_unloads;
}

std::uint64_t unload_count() { return finished_unloads; }

bool ModuleFinder::libraries_changed() {
  const bool in_progress = unloading != 0;
  const std::uint64_t finished = finished_unloads;
  return std::exchange(seen_unloads_, finished) != finished || in_progress;
}

bool ModuleFinder::begin_guess() {
  ++guessing;
  if (unloading == 0) return true;
  --guessing;
  return false;
}

void ModuleFinder::end_guess() { --guessing; }

bool ModuleFinder::copy(Address from, void* to, std::size_t size) {
  const iovec local{to, size};
  const iovec remote{reinterpret_cast<void*>(from), size};
  return system_call(SYS_process_vm_readv, thread_id_, &local, 1, &remote, 1, 0) == static_cast<long>(size);
}

// Both searches return the module's ELF header or 0, and leave its absolute path in `path_`.
Address ModuleFinder::ask_loader(Address pc) {
  FoundObject found{};
  if (find_object(pc, &found) != 0) return 0;
  const std::string_view name = found.object->l_name;
  const bool has_path = name.starts_with('/') || (name.empty() && program_is_known);
  if (!has_path || !has_elf_header(found.map_start)) return search_maps(pc);
  path_.assign(name.empty() ? configuration.program : name);
  return found.map_start;
}

Address ModuleFinder::search_maps(Address pc) {
  Address result = 0;
  privately([&] {
    Address header = 0;
    std::uint64_t header_inode = 0;
    bool follows_header = false;
    for_each_line("/proc/thread-self/maps", lines_, [&](std::string_view line) {
      const Range range{to_number(take_field(line, '-'), 16), to_number(take_field(line, ' '), 16)};
      const std::string_view access = take_field(line, ' ');
      const bool is_first_page = to_number(take_field(line, ' '), 16) == 0;
      take_field(line, ' ');  // the device
      const std::uint64_t inode = to_number(take_field(line, ' '));
      // A small file's first page is mapped once for each segment in it.
      if (is_first_page && inode != 0 && access.starts_with('r') &&
          !(follows_header && inode == header_inode)) {
        header = range.begin;
        header_inode = inode;
      }
      follows_header = is_first_page && inode == header_inode;
      if (pc >= range.end) return true;
      if (range.holds(pc) && inode != 0 && inode == header_inode &&
          access.find('x') != std::string_view::npos) {
        constexpr std::string_view deleted = " (deleted)";
        if (line.ends_with(deleted)) line.remove_suffix(deleted.size());
        line.remove_prefix(std::min(line.find('/'), line.size()));
        path_.assign(line);
        result = header;
      }
      return false;
    });
  });
  return has_elf_header(result) ? result : 0;
}

// Also keeps the binary with the measurement, where that is free or the binary is no file.
std::uint32_t ModuleFinder::identify(Address header, std::string_view build_id) {
  std::uint64_t key = hash_text(path_.view(), hash_text(build_id));
  if (const std::uint32_t id = build_id.empty() ? no_id : find_module_id(key); id != no_id) return id;

  struct stat status{};
  if (header != vdso) system_call(SYS_stat, path_.c_str(), &status);
  const measurement::ModuleRecord record{0, path_.view() == configuration.program,
                                         static_cast<std::uint64_t>(status.st_size), as_ns(status.st_mtim)};
  if (build_id.empty()) key = hash_text("", key + record.modified_ns + record.file_size);
  if (const std::uint32_t id = find_module_id(key); id != no_id) return id;

  kept_path_.assign();
  if (header == vdso) {
    make_directories(path_.view(), other_path_);
    save_once(other_path_, {reinterpret_cast<const char*>(vdso), vdso_size()}, kept_path_);
    kept_path_.assign();
  } else if (!is_system_file(path_.view())) {
    make_directories(kept_path_.assign("binaries/", Hex{key, 16}, "-", base_name(path_.view())).view(),
                     other_path_);
    system_call(SYS_linkat, AT_FDCWD, path_.c_str(), AT_FDCWD, other_path_.c_str(), AT_SYMLINK_FOLLOW);
  }
  return define_module(key,
                       {measurement::RecordTag::module, record, {path_.view(), build_id, kept_path_.view()}});
}

bool ModuleFinder::find_module(Address pc, unwind::Module& module) {
  const bool in_vdso = vdso != 0 && pc - vdso < vdso_size();
  const Address header = in_vdso ? vdso : find_object != nullptr ? ask_loader(pc) : search_maps(pc);
  BuildId build_id;
  if (header == 0 || !read_headers(header, pc, module, build_id)) {
    note_generated_code();
    return false;
  }
  if (in_vdso) {
    const std::string_view image(reinterpret_cast<const char*>(vdso), vdso_size());
    const std::uint64_t key = hash_text(build_id.view().empty() ? image : build_id.view());
    path_.assign("vdso/", Hex{key, 16}, "/linux-vdso.so.1");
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
