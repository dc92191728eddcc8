#include "structure/debug_files.hpp"

#include <dlfcn.h>
#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdlib>
#include <functional>

#include "common/environment.hpp"
#include "common/text.hpp"
#include "structure/cursor.hpp"

namespace sonde::structure {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

Paths debug_roots() {
  Paths roots;
  for (const std::string& root : split(variable("SONDE_DEBUG_DIRS"), ':'))
    if (!root.empty()) roots.emplace_back(root);
  roots.emplace_back("/usr/lib/debug");
  return roots;
}

Paths by_build_id(const std::string& build_id) {
  Paths paths;
  if (build_id.size() <= 2) return paths;
  for (const fs::path& root : debug_roots())
    paths.push_back(root / ".build-id" / build_id.substr(0, 2) / (build_id.substr(2) + ".debug"));
  return paths;
}

// The directories of the paths, and of the files that they link to.
Paths directories_of(std::span<const fs::path> paths) {
  Paths directories;
  for (const fs::path& path : paths) {
    std::error_code error;
    for (const fs::path& file : {fs::absolute(path, error), fs::canonical(path, error)})
      if (!file.empty() && std::ranges::count(directories, file.parent_path()) == 0)
        directories.push_back(file.parent_path());
  }
  return directories;
}

// Empty unless the user has named servers. The library is loaded only then, since it brings in a web client.
fs::path download(const std::string& build_id) {
  if (variable("DEBUGINFOD_URLS").empty() || build_id.empty()) return {};
  static void* const library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return {};
  const auto begin = reinterpret_cast<void* (*)()>(dlsym(library, "debuginfod_begin"));
  const auto end = reinterpret_cast<void (*)(void*)>(dlsym(library, "debuginfod_end"));
  const auto find =
      reinterpret_cast<int (*)(void*, const char*, int, char**)>(dlsym(library, "debuginfod_find_debuginfo"));
  void* client = begin != nullptr && end != nullptr && find != nullptr ? begin() : nullptr;
  if (client == nullptr) return {};
  char* found = nullptr;
  const Descriptor file(find(client, build_id.c_str(), 0, &found));  // length 0: the id is in hexadecimal
  fs::path path = file && found != nullptr ? found : "";
  std::free(found);
  end(client);
  return path;
}

// The first of the files, or else the download, that matches. A file that is there but of no use is a
// problem.
std::unique_ptr<ElfFile> first_match(Paths paths, const std::string& build_id, const ElfFile& user,
                                     const std::function<bool(const ElfFile&)>& matches,
                                     std::string& problem) {
  std::string first_problem;
  for (std::size_t index = 0; index <= paths.size(); ++index) {
    const fs::path path = index < paths.size() ? paths[index] : download(build_id);
    std::error_code ignored;
    if (!fs::exists(path, ignored) || fs::equivalent(path, user.path(), ignored)) continue;
    try {
      auto file = std::make_unique<ElfFile>(path);
      if (file->sections().empty())
        throw Error("its debug file " + path.string() + " is truncated or damaged");
      if (matches(*file)) return file;
      throw Error("its debug file " + path.string() + " belongs to another build");
    } catch (const Error& error) {
      if (first_problem.empty()) first_problem = error.what();
    }
  }
  problem = first_problem;
  return nullptr;
}

void find_separate(const ElfFile& binary, std::span<const fs::path> homes, DebugFiles& files) {
  Paths paths = by_build_id(binary.build_id());
  const Bytes link = binary.section_bytes(".gnu_debuglink");
  const std::string_view name = string_at(link, 0);
  std::uint32_t checksum = 0;
  if (!name.empty() && link.size() >= name.size() + sizeof checksum) {
    std::memcpy(&checksum, link.last(sizeof checksum).data(), sizeof checksum);
    for (const fs::path& directory : directories_of(homes)) {
      paths.push_back(directory / name);
      paths.push_back(directory / ".debug" / name);
      for (const fs::path& root : debug_roots()) paths.push_back(root / directory.relative_path() / name);
    }
  }
  const auto matches = [&](const ElfFile& file) {
    if (!binary.build_id().empty()) return file.build_id() == binary.build_id();
    return crc32_z(0, reinterpret_cast<const Bytef*>(file.bytes().data()), file.bytes().size()) == checksum;
  };
  files.separate = first_match(std::move(paths), binary.build_id(), binary, matches, files.problem);
}

// Red Hat's stripped binaries keep their local symbols in a small ELF file, packed with xz.
void unpack_symbols(const ElfFile& binary, DebugFiles& files) {
  const Bytes packed = binary.section_bytes(".gnu_debugdata");
  if (packed.empty() || binary.section(".symtab") != nullptr) return;
  constexpr std::size_t greatest_ratio = 64;
  constexpr std::size_t most_bytes = 256 << 20;
  const std::size_t room = std::min(packed.size() * greatest_ratio, most_bytes);
  const auto plain = std::make_unique_for_overwrite<std::uint8_t[]>(room);
  std::uint64_t memory_limit = most_bytes;
  std::size_t taken = 0;
  std::size_t size = 0;
  const Descriptor file(memfd_create("symbols", MFD_CLOEXEC));
  try {
    if (lzma_stream_buffer_decode(&memory_limit, 0, nullptr,
                                  reinterpret_cast<const std::uint8_t*>(packed.data()), &taken, packed.size(),
                                  plain.get(), &size, room) == LZMA_OK &&
        write(file.get(), plain.get(), size) == static_cast<ssize_t>(size))
      files.separate = std::make_unique<ElfFile>("/proc/self/fd/" + std::to_string(file.get()));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it names a file that users never see
  }
  if (!files.separate && files.problem.empty()) files.problem = ".gnu_debugdata is damaged";
}

void find_shared(const ElfFile& user, std::span<const fs::path> homes, DebugFiles& files) {
  const Bytes link = user.section_bytes(".gnu_debugaltlink");
  const std::string_view name = string_at(link, 0);
  if (link.size() <= name.size() + 1) return;
  const Bytes id = link.subspan(name.size() + 1);
  const std::string build_id = to_hex({reinterpret_cast<const std::uint8_t*>(id.data()), id.size()});

  Paths paths = by_build_id(build_id);
  Paths places{user.path()};
  places.insert(places.end(), homes.begin(), homes.end());
  for (const fs::path& directory : directories_of(places)) paths.push_back(directory / name);
  // A package of debug files that was unpacked somewhere else still names its place in the system.
  constexpr std::string_view system_root = "/usr/lib/debug/";
  if (name.starts_with(system_root))
    for (const fs::path& root : debug_roots()) paths.push_back(root / name.substr(system_root.size()));

  const auto matches = [&](const ElfFile& file) { return file.build_id() == build_id; };
  files.shared = first_match(std::move(paths), build_id, user, matches, files.problem);
  files.lacks_shared = files.shared == nullptr;
  if (files.lacks_shared && files.problem.empty())
    files.problem = "its shared debug file " + std::string(name) + " is missing";
}

}  // namespace

DebugFiles find_debug_files(const ElfFile& binary, std::span<const fs::path> homes) {
  DebugFiles files;
  if (!binary.has_debug_information()) {
    find_separate(binary, homes, files);
    if (!files.separate) unpack_symbols(binary, files);
  }
  // Debian's stripped libraries still name the file that their debug information once shared.
  const ElfFile& holder = files.separate ? *files.separate : binary;
  if (holder.has_debug_information()) find_shared(holder, homes, files);
  return files;
}

}  // namespace sonde::structure
