#include "hpcrun-like/helper/excerpt.hpp"

#include <elf.h>

#include <algorithm>
#include <initializer_list>
#include <span>

#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

constexpr std::uint64_t largest_whole_copy = 4 << 20;
constexpr std::uint64_t least_room_for_names = 4 << 20;

// In the order in which they are given room. A group is kept whole or not at all.
enum class Group : std::uint8_t { identity, symbols, exports, code, debug, constants, unused };

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [name](std::string_view prefix) { return name.starts_with(prefix); });
}

Group group_of(const Elf64_Shdr& section, std::string_view name) {
  if (section.sh_type == SHT_NOBITS || section.sh_type == SHT_NULL) return Group::unused;
  if (starts_with_any(name, {".note.gnu.build-id", ".shstrtab", ".gnu_debuglink"})) return Group::identity;
  if (starts_with_any(name, {".symtab", ".strtab", ".gnu_debugdata"})) return Group::symbols;
  if (starts_with_any(name, {".dynsym", ".dynstr"})) return Group::exports;
  if ((section.sh_flags & SHF_EXECINSTR) != 0 ||
      starts_with_any(name, {".eh_frame", ".gcc_except_table", ".rela.plt", ".got"}))
    return Group::code;
  if (starts_with_any(name, {".debug_loc", ".debug_mac", ".debug_names", ".debug_pub", ".debug_gnu_pub"}))
    return Group::unused;
  if (starts_with_any(name, {".debug_", ".zdebug_", ".gnu_debugaltlink"})) return Group::debug;
  return name == ".rodata" || name == ".rela.dyn" ? Group::constants : Group::unused;  // for jump tables
}

bool copy_bytes(const BinarySource& source, std::uint64_t from, std::uint64_t size, const PrivateFile& copy,
                std::uint64_t to) {
  static char buffer[128 << 10];
  if (!may_grow_file_to(to + size)) return false;
  for (std::uint64_t done = 0; done < size; done += sizeof buffer) {
    const std::size_t count = std::min<std::uint64_t>(size - done, sizeof buffer);
    if (!source.read(from + done, buffer, count) || write_at(copy.get(), buffer, count, to + done) != 0)
      return false;
  }
  return true;
}

class Excerpter {
 public:
  bool read_sections(const BinarySource& source) {
    if (!source.read(0, &header_, sizeof header_) || header_.e_shnum > std::size(table_) ||
        header_.e_shstrndx >= header_.e_shnum)
      return false;
    sections_ = {table_, header_.e_shnum};
    if (!source.read(header_.e_shoff, table_, sections_.size_bytes())) return false;
    const Elf64_Shdr& names = table_[header_.e_shstrndx];
    for (std::size_t index = 0; index < sections_.size(); ++index) {
      char name[32] = {};
      const std::uint64_t left =
          names.sh_size - std::min<std::uint64_t>(table_[index].sh_name, names.sh_size);
      source.read(names.sh_offset + table_[index].sh_name, name, std::min<std::uint64_t>(left, sizeof name));
      groups_[index] = group_of(table_[index], {name, std::ranges::find(name, '\0')});
    }
    return true;
  }

  // False if the group is left out.
  bool give_room(Group group, std::uint64_t& room) {
    std::uint64_t size = 0;
    for (std::size_t index = 0; index < sections_.size(); ++index)
      size += groups_[index] == group ? table_[index].sh_size : 0;
    if (size > room) std::ranges::replace(groups_, group, Group::unused);
    if (size > room) return false;
    room -= size;
    return true;
  }

  bool write(const BinarySource& source, bool is_program, const PrivateFile& copy) {
    std::uint64_t end = sizeof header_ + sections_.size_bytes();
    for (std::size_t index = 1; index < sections_.size(); ++index) {
      Elf64_Shdr& section = table_[index];
      if (groups_[index] == Group::unused) {
        section.sh_type = SHT_NOBITS;
        section.sh_flags &= ~std::uint64_t{SHF_COMPRESSED};
        section.sh_offset = 0;
        continue;
      }
      end = round_up(end, alignof(Elf64_Sym));
      if (!copy_bytes(source, section.sh_offset, section.sh_size, copy, end)) return false;
      section.sh_offset = end;
      end += section.sh_size;
    }
    if (is_program) header_.e_type = ET_EXEC;  // which only the segments would tell of a PIE
    header_.e_phoff = header_.e_phnum = 0;
    header_.e_shoff = sizeof header_;
    return write_at(copy.get(), &header_, sizeof header_, 0) == 0 &&
           write_at(copy.get(), table_, sections_.size_bytes(), sizeof header_) == 0;
  }

 private:
  static constexpr std::size_t most_sections = 256;

  Elf64_Ehdr header_{};
  Elf64_Shdr table_[most_sections]{};
  Group groups_[most_sections]{};
  std::span<Elf64_Shdr> sections_;
};

}  // namespace

bool BinarySource::read(std::uint64_t offset, void* to, std::size_t count) const {
  if (offset > size || count > size - offset) return false;
  return mapping != 0 ? copy_memory(own_thread_id(), mapping + offset, to, count)
                      : system_call(SYS_pread64, descriptor, to, count, offset) == static_cast<long>(count);
}

Excerpt write_excerpt(const BinarySource& source, bool is_program, std::uint64_t room,
                      const PrivateFile& copy) {
  static constinit Excerpter excerpter;
  if (source.size <= std::min(largest_whole_copy, room) || !excerpter.read_sections(source))
    return {.is_written = source.size <= room && copy_bytes(source, 0, source.size, copy, 0)};
  // Names are what matters most, so they may take more than their share.
  const std::uint64_t room_for_names = std::max(2 * room, least_room_for_names);
  std::uint64_t left = room_for_names;
  for (const Group group : {Group::identity, Group::symbols, Group::exports})
    excerpter.give_room(group, left);
  room -= std::min(room, room_for_names - left);
  const bool has_code = excerpter.give_room(Group::code, room);
  const bool has_debug_information = excerpter.give_room(Group::debug, room);
  if (!has_code) room = 0;
  excerpter.give_room(Group::constants, room);
  return {excerpter.write(source, is_program, copy), !has_debug_information};
}

}  // namespace sonde::runtime
