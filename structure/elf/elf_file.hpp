#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/files.hpp"
#include "common/mapped_file.hpp"
#include "structure/range.hpp"

struct Elf;
struct stat;

namespace sonde::structure {

// In nanoseconds since 1970.
std::uint64_t modification_time(const struct stat& status);

struct Section {
  std::string_view name;
  std::uint32_t type = 0;
  std::uint32_t link = 0;
  std::uint32_t info = 0;
  std::uint64_t flags = 0;
  std::uint64_t address = 0;
  std::uint64_t entry_size = 0;
  Bytes bytes;  // empty if the file does not hold them
};

// A 64-bit little-endian ELF file. Its const members may be used by several threads at once.
class ElfFile {
 public:
  // Throws Error unless it is such a file. Lesser faults are left in `damage`.
  explicit ElfFile(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  Bytes bytes() const { return bytes_; }
  std::uint64_t modified_ns() const { return modified_ns_; }
  const std::string& build_id() const { return build_id_; }
  const std::string& damage() const { return damage_; }
  unsigned machine() const { return machine_; }
  bool is_library() const { return is_library_; }
  bool is_cubin() const;
  bool is_vdso() const;
  // What `sonde run` keeps of a large binary: some of its sections, and no segments.
  bool is_excerpt() const { return is_excerpt_; }
  bool holds_instructions() const { return !code_.empty() && !at(code_.front().begin).empty(); }

  const std::vector<Section>& sections() const { return sections_; }
  const Section* section(std::string_view name) const;
  Bytes section_bytes(std::string_view name) const;
  bool has_debug_information() const;

  const std::vector<Range>& code() const { return code_; }
  // What is loaded from `address` to the end of its segment.
  Bytes at(std::uint64_t address) const;
  // The address of .eh_frame_hdr, or 0.
  std::uint64_t frame_header() const { return frame_header_; }

  // Decompresses and relocates the DWARF sections that Sonde reads, and hides the others from libdw, which
  // would decompress them all. Throws Error.
  enum class Half : std::uint8_t { plain, split };  // an object file may hold both
  void unpack_debug_sections(Half half = Half::plain);
  // Makes libdw see other bytes in a section, which must outlive their use. Throws Error.
  void substitute(std::string_view name, Bytes bytes);
  Elf* handle() const { return elf_.get(); }

 private:
  struct Segment : Range {
    Bytes bytes;
  };
  struct Closer {
    void operator()(Elf* elf) const;
  };

  // As much of the range as the file holds. A shortfall is noted as damage.
  Bytes slice(std::uint64_t offset, std::uint64_t size);
  void read_segments();
  void read_sections();
  void read_notes(Bytes notes, std::uint64_t alignment);
  void decompress(std::size_t index);
  void substitute(std::size_t index, Bytes bytes);
  void relocate(const Section& relocations);

  std::filesystem::path path_;
  Descriptor file_;
  std::unique_ptr<Elf, Closer> elf_;
  Bytes bytes_;
  std::uint64_t modified_ns_ = 0;
  std::string build_id_;
  std::string damage_;
  unsigned machine_ = 0;
  bool is_library_ = false;
  bool is_excerpt_ = false;
  std::uint64_t frame_header_ = 0;
  std::vector<Section> sections_;
  std::vector<Segment> segments_;
  std::vector<Range> code_;
  std::vector<std::unique_ptr<std::byte[]>> decompressed_;
};

}  // namespace sonde::structure
