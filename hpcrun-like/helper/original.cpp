#include "hpcrun-like/helper/original.hpp"

#include <elf.h>
#include <sys/mman.h>

#include "hpcrun-like/handler/modules.hpp"

namespace sonde::runtime {
namespace {

bool starts_like(const BinarySource& source, const LoadedImage& image) {
  char start[LoadedImage::hashed_bytes];
  return source.read(0, start, sizeof start) && hash_text({start, sizeof start}) == image.hash;
}

// Whether the first page is as the file has it, with no relocation or breakpoint in it.
bool is_first_page_constant(const BinarySource& page, const Elf64_Ehdr& header) {
  Elf64_Phdr segment{};
  for (unsigned index = 0; page.read(header.e_phoff + index * sizeof segment, &segment, sizeof segment);
       ++index) {
    if (segment.p_type == PT_LOAD) return segment.p_offset == 0 && segment.p_flags == PF_R;
  }
  return false;
}

// The section headers come last in a file, unless a tool has edited it.
std::uint64_t size_of_file(const BinarySource& source, const Elf64_Ehdr& header) {
  std::uint64_t size = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
  Elf64_Shdr section{};
  for (unsigned index = 0; index < header.e_shnum; ++index) {
    if (source.read(header.e_shoff + index * sizeof section, &section, sizeof section) &&
        section.sh_type != SHT_NOBITS)
      size = std::max(size, section.sh_offset + section.sh_size);
  }
  return size;
}

}  // namespace

Original::Original(const char* path, const measurement::ModuleRecord& record, const LoadedImage& image) {
  struct stat status{};
  const bool is_unchanged = open(path) && system_call(SYS_fstat, source_.descriptor, &status) == 0 &&
                            source_.size == record.file_size && as_ns(status.st_mtim) == record.modified_ns;
  if (is_unchanged && starts_like(source_, image)) return;
  if (record.is_program != 0 && open("/proc/self/exe") && starts_like(source_, image)) return;
  if (hold_libraries()) {
    const bool is_mapped = map(image);
    release_libraries();
    if (is_mapped) return;
  }
  // The loader may have written to the first page.
  if (!is_unchanged || !open(path)) source_ = {};
}

Original::~Original() {
  if (source_.mapping != 0) system_call(SYS_munmap, source_.mapping, source_.size);
}

bool Original::open(const char* path) {
  struct stat status{};
  file_.emplace(path, O_RDONLY | O_NONBLOCK);
  if (system_call(SYS_fstat, file_->get(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  source_ = {.descriptor = file_->get(), .size = static_cast<std::uint64_t>(status.st_size)};
  return true;
}

// A deleted file cannot be opened, but the program's mapping still refers to it. From Linux 5.13, mremap can
// make a second mapping of its first page and leave the program's in place. That one is then grown over the
// file.
bool Original::map(const LoadedImage& image) {
  constexpr int leave_in_place = 4;  // MREMAP_DONTUNMAP, which older headers lack
  const std::size_t page_size = kernel_page_size;
  const BinarySource loaded{.mapping = image.header, .size = page_size};
  Elf64_Ehdr header{};
  if (image.header == 0 || !starts_like(loaded, image) || !loaded.read(0, &header, sizeof header) ||
      header.e_shnum == 0 || !is_first_page_constant(loaded, header))
    return false;
  const long twin =
      system_call(SYS_mremap, image.header, page_size, page_size, MREMAP_MAYMOVE | leave_in_place, 0);
  if (twin < 0) return false;
  BinarySource source{.mapping = static_cast<std::uintptr_t>(twin), .size = page_size};
  const auto resize = [&](std::uint64_t size) {
    const long grown = system_call(SYS_mremap, source.mapping, source.size, size, MREMAP_MAYMOVE);
    if (grown >= 0) source = {.mapping = static_cast<std::uintptr_t>(grown), .size = size};
    return grown >= 0;
  };
  if (!resize(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)) ||
      !resize(size_of_file(source, header))) {
    system_call(SYS_munmap, source.mapping, source.size);
    return false;
  }
  source_ = source;
  return true;
}

bool is_public(int descriptor) {
  static char path[4096];
  const long length =
      system_call(SYS_readlinkat, AT_FDCWD, Text<48>().assign("/proc/thread-self/fd/", descriptor).c_str(),
                  path, sizeof path - 1);
  if (descriptor < 0 || length <= 0 || path[0] != '/') return false;
  mode_t needed = S_IRGRP | S_IROTH;
  for (std::size_t end = length; end > 0; end = std::string_view(path, end).rfind('/')) {
    path[end] = 0;
    struct stat status{};
    if (system_call(SYS_newfstatat, AT_FDCWD, path, &status, 0) != 0 || (status.st_mode & needed) != needed ||
        system_call(SYS_getxattr, path, "system.posix_acl_access", nullptr, 0) > 0)
      return false;
    needed = S_IXGRP | S_IXOTH;
  }
  return true;
}

}  // namespace sonde::runtime
