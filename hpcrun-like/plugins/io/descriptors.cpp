#include "hpcrun-like/plugins/io/descriptors.hpp"

#include <fcntl.h>

#include "common/schema/io.hpp"
#include "hpcrun-like/base/system.hpp"
#include "hpcrun-like/runtime/optional_paths.hpp"

namespace sonde::runtime::io {
namespace {

constexpr FileId no_file{FileNames::capacity};
constexpr std::size_t longest_path = 512;  // it lies on the program's stack

struct Descriptor {
  std::atomic<FileId> file;
  std::atomic<std::uint32_t> uses;  // while it counts for a group
};

constinit Descriptor descriptors[16384];
constinit std::atomic<unsigned> named_end = 0;

Descriptor* slot_of(int descriptor) {
  return static_cast<unsigned>(descriptor) < std::size(descriptors) ? &descriptors[descriptor] : nullptr;
}

// What a child of vfork does to its descriptors says nothing of the parent's.
FileId remember(int descriptor, FileId file) {
  Descriptor* slot = slot_of(descriptor);
  if (slot != nullptr && sonde_runtime_is_measuring_this_process()) {
    unsigned end = named_end;
    while (end <= static_cast<unsigned>(descriptor) &&
           !named_end.compare_exchange_weak(end, descriptor + 1)) {
    }
    slot->uses.store(0, std::memory_order_relaxed);
    slot->file = file;
  }
  return file != no_file ? file : FileId::none;
}

// Reading the link asks nothing of a file server.
[[gnu::noinline]] FileId look_up(int descriptor, FileId (FileNames::*id_of)(std::string_view)) {
  constexpr std::string_view standard[] = {"<standard input>", "<standard output>", "<standard error>"};
  constexpr std::string_view deleted = " (deleted)";
  Text<40> link;
  link.assign("/proc/thread-self/fd/", static_cast<std::uint64_t>(descriptor));
  char letters[longest_path];
  const long size = system_call(SYS_readlinkat, AT_FDCWD, link.c_str(), letters, sizeof letters);
  std::string_view name(letters, std::max(size, 0L));
  if (name.ends_with(deleted)) name.remove_suffix(deleted.size());
  if (name.starts_with('/') && !name.starts_with("/dev/pts/")) return (file_names.*id_of)(name);
  if (descriptor < std::ssize(standard)) return file_names.id_of(standard[descriptor]);
  if (name.empty()) return file_names.id_of(schema::io::other_files);
  return name.starts_with('/')       ? file_names.id_of("<terminal>")
         : name.starts_with("pipe:") ? file_names.id_of("<pipe>")
                                     : no_file;
}

FileId file_in_working_directory(std::string_view path) {
  while (path.starts_with("./")) path.remove_prefix(2);
  char letters[longest_path];
  const long length = system_call(SYS_getcwd, letters, sizeof letters);  // with its NUL
  if (length <= 1 || letters[0] != '/' || length + path.size() > sizeof letters) return FileId::none;
  char* next = letters + length - 1;
  if (next[-1] != '/') *next++ = '/';
  return file_names.id_of({letters, std::ranges::copy(path, next).out});
}

}  // namespace

bool is_no_file(int descriptor) {
  const Descriptor* slot = slot_of(descriptor);
  return slot != nullptr && slot->file.load(std::memory_order_relaxed) == no_file;
}

FileId file_of(int descriptor, bool has_worked) {
  Descriptor* slot = slot_of(descriptor);
  if (slot == nullptr)
    return has_worked && descriptor >= 0 ? file_names.id_of(schema::io::other_files) : FileId::none;
  const FileId file = slot->file;
  if (file == no_file) return FileId::none;
  if (file == FileId::none)
    return has_worked ? remember(descriptor, look_up(descriptor, &FileNames::id_of)) : file;
  if (!has_worked || !file_names.is_group(file) || ++slot->uses < file_names.uses_when_busy()) return file;
  return remember(descriptor, look_up(descriptor, &FileNames::id_of_busy));
}

FileId name_descriptor(int descriptor, int directory, const char* path) {
  FileId file = FileId::none;
  if (path != nullptr && *path == '/') {
    file = file_names.id_of(path);
  } else if (path != nullptr && directory == AT_FDCWD) {
    file = file_in_working_directory(path);
  }
  return remember(descriptor, file != FileId::none ? file : look_up(descriptor, &FileNames::id_of));
}

FileId forget_descriptor(int descriptor) {
  Descriptor* slot = slot_of(descriptor);
  if (slot == nullptr || slot->file == FileId::none) return FileId::none;
  const FileId file = slot->file.exchange(FileId::none);
  return file != no_file ? file : FileId::none;
}

void forget_descriptors(unsigned first, unsigned last) {
  for (unsigned descriptor = first; descriptor <= last && descriptor < named_end; ++descriptor)
    forget_descriptor(static_cast<int>(descriptor));
}

}  // namespace sonde::runtime::io
