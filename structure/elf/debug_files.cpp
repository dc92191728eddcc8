#include "structure/elf/debug_files.hpp"

#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <functional>

#include "common/cursor.hpp"
#include "common/environment.hpp"
#include "common/text.hpp"
#include "structure/elf/debuginfod.hpp"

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

// The first of the files, or else the download, that matches. A file that is there but of no use is a
// problem.
std::unique_ptr<ElfFile> first_match(const Paths& paths, const std::string& build_id, const ElfFile& user,
                                     const std::function<bool(const ElfFile&)>& matches, DebugFiles& files) {
  std::string first_problem;
  for (std::size_t index = 0; index <= paths.size(); ++index) {
    const fs::path path = index < paths.size() ? paths[index] : download_debug_file(build_id);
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
  files.problem = first_problem;
  files.sought.insert(files.sought.end(), paths.begin(), paths.end());
  return nullptr;
}

void find_separate(const ElfFile& binary, DebugFiles& files) {
  Paths paths = by_build_id(binary.build_id());
  const Bytes link = binary.section_bytes(".gnu_debuglink");
  const std::string_view name = string_at(link, 0);
  std::uint32_t checksum = 0;
  if (!name.empty() && link.size() >= name.size() + sizeof checksum) {
    std::memcpy(&checksum, link.last(sizeof checksum).data(), sizeof checksum);
    for (const fs::path& directory : directories_of(files.homes)) {
      paths.push_back(directory / name);
      paths.push_back(directory / ".debug" / name);
      for (const fs::path& root : debug_roots()) paths.push_back(root / directory.relative_path() / name);
    }
  }
  const auto matches = [&](const ElfFile& file) {
    if (!binary.build_id().empty()) return file.build_id() == binary.build_id();
    return crc32_z(0, reinterpret_cast<const Bytef*>(file.bytes().data()), file.bytes().size()) == checksum;
  };
  files.separate = first_match(paths, binary.build_id(), binary, matches, files);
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

// How a file names the one that dwz moved common entries to.
struct SharedLink {
  std::string_view name;
  std::string id;  // hexadecimal
};

std::string hex_of(Bytes bytes) {
  return to_hex({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
}

// DWARF 5's form. Both files have the section, with the same checksum.
SharedLink supplement_of(const ElfFile& file) {
  Cursor cursor(file.section_bytes(".debug_sup"), ".debug_sup");
  try {
    cursor.take(3);  // the version, and which of the two files this is
    return {cursor.string(), hex_of(cursor.take(cursor.unsigned_leb()))};
  } catch (const Error&) {
    return {};
  }
}

SharedLink shared_link_of(const ElfFile& file) {
  const Bytes link = file.section_bytes(".gnu_debugaltlink");
  const std::string_view name = string_at(link, 0);
  return link.size() > name.size() + 1 ? SharedLink{name, hex_of(link.subspan(name.size() + 1))}
                                       : supplement_of(file);
}

void find_shared(const ElfFile& user, DebugFiles& files) {
  const SharedLink link = shared_link_of(user);
  const std::string_view name = link.name;
  if (name.empty()) return;

  Paths paths = by_build_id(link.id);
  for (fs::path& moved : replaced_paths(files.replacements, name)) paths.push_back(std::move(moved));
  Paths places{user.path()};
  places.insert(places.end(), files.homes.begin(), files.homes.end());
  for (const fs::path& directory : directories_of(places))
    paths.insert(paths.end(), {directory / name, directory / fs::path(name).filename()});
  // A package of debug files that was unpacked somewhere else still names its place in the system.
  constexpr std::string_view system_root = "/usr/lib/debug/";
  if (name.starts_with(system_root))
    for (const fs::path& root : debug_roots()) paths.push_back(root / name.substr(system_root.size()));

  const auto matches = [&](const ElfFile& file) {
    return file.build_id() == link.id || supplement_of(file).id == link.id;
  };
  files.shared = first_match(paths, link.id, user, matches, files);
  files.lacks_shared = files.shared == nullptr;
  if (files.lacks_shared && files.problem.empty())
    files.problem = "its shared debug file " + std::string(name) + " is missing";
}

}  // namespace

// A unit has an id, so a guess can do no harm.
Paths DebugFiles::places_of_split(const fs::path& directory, const fs::path& name) const {
  Paths paths = replaced_paths(replacements, directory / name);
  paths.push_back(directory / name);
  for (fs::path home : homes) paths.push_back(home += ".dwp");
  if (separate) paths.push_back(fs::path(separate->path()).replace_extension(".dwp"));
  for (fs::path folder : directories_of(homes)) {
    paths.push_back(folder / name.filename());
    for (; name.is_relative() && folder.has_relative_path(); folder = folder.parent_path())
      paths.push_back(folder / name);
  }
  return paths;
}

DebugFiles find_debug_files(const ElfFile& binary, Paths homes, std::vector<Replacement> replacements) {
  DebugFiles files{.homes = std::move(homes), .replacements = std::move(replacements)};
  if (!binary.has_debug_information()) {
    find_separate(binary, files);
    if (!files.separate) unpack_symbols(binary, files);
  }
  // Debian's stripped libraries still name the file that their debug information once shared.
  const ElfFile& holder = files.separate ? *files.separate : binary;
  if (holder.has_debug_information()) find_shared(holder, files);
  return files;
}

}  // namespace sonde::structure
